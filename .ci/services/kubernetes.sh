# A Kubernetes control plane of this run's own, on loopback. It has no kubelet, so pods stay pending.

kubernetes_dir=$scratch/kubernetes
mkdir -m 700 "$kubernetes_dir"
apt_install openssl
if ! hash etcd kube-apiserver kube-controller-manager kubectl 2>/dev/null; then
	command -v micromamba >/dev/null ||
		{ echo "install micromamba, or put etcd, kubectl and Kubernetes's servers on the PATH" >&2; exit 1; }
	quietly micromamba create -y -p "$kubernetes_dir/programs" -c conda-forge kubernetes-server=1.34 kubernetes-client=1.34 etcd
	PATH=$kubernetes_dir/programs/bin:$PATH
fi

etcd_url=http://127.0.0.1:$(free_port)
etcd_peer_url=http://127.0.0.1:$(free_port)
kubernetes_port=$(free_port)
kubernetes_token=$(openssl rand -hex 16)
quietly openssl genrsa -out "$kubernetes_dir/accounts.key" 2048
echo "$kubernetes_token,admin,1,system:masters" >"$kubernetes_dir/tokens.csv"
export PLEASETEST_TEST_KUBECONFIG=$kubernetes_dir/kubeconfig
cat >"$PLEASETEST_TEST_KUBECONFIG" <<CONF
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: "https://127.0.0.1:$kubernetes_port", certificate-authority: certs/apiserver.crt}}]
users: [{name: test, user: {token: "$kubernetes_token"}}]
CONF

kubernetes_pids=()
start_for_kubernetes() {
	env -C "$kubernetes_dir" "$@" >"$kubernetes_dir/$1.log" 2>&1 &
	kubernetes_pids+=($!)
}
# Their data is thrown away, so none needs a clean end.
stop_kubernetes() { { kill -KILL "${kubernetes_pids[@]}"; wait "${kubernetes_pids[@]}"; } 2>/dev/null; }
await_kubernetes() {
	for _ in {1..240}; do
		kubectl --kubeconfig "$PLEASETEST_TEST_KUBECONFIG" --cache-dir "$kubernetes_dir/cache" "$@" &>/dev/null && return
		sleep 0.5
	done
	tail -n 30 "$kubernetes_dir"/*.log >&2
	exit 1
}

on_exit stop_kubernetes
start_for_kubernetes etcd --data-dir etcd --unsafe-no-fsync --listen-client-urls "$etcd_url" --advertise-client-urls "$etcd_url" \
	--listen-peer-urls "$etcd_peer_url" --initial-advertise-peer-urls "$etcd_peer_url" --initial-cluster "default=$etcd_peer_url"
start_for_kubernetes kube-apiserver --etcd-servers "$etcd_url" --bind-address 127.0.0.1 --advertise-address 127.0.0.1 \
	--secure-port "$kubernetes_port" --endpoint-reconciler-type none --cert-dir certs --token-auth-file tokens.csv \
	--authorization-mode RBAC --service-cluster-ip-range 10.0.0.0/24 --service-account-key-file accounts.key \
	--service-account-signing-key-file accounts.key --service-account-issuer "https://127.0.0.1:$kubernetes_port"
await_kubernetes get --raw /readyz
start_for_kubernetes kube-controller-manager --kubeconfig kubeconfig --secure-port 0 --leader-elect=false \
	--controllers job,serviceaccount,garbagecollector
await_kubernetes get serviceaccount default
echo "with $PLEASETEST_TEST_KUBECONFIG"
