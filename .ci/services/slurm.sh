# A Slurm of this run's own: two nodes on loopback, each with two cards that do not exist, and a third for pre-emption.

# Keeps the packages from starting system-wide daemons.
if ! command -v slurmctld >/dev/null || ! command -v munged >/dev/null; then
	if [[ ! -e /usr/sbin/policy-rc.d ]]; then
		allow_daemons() { rm -f /usr/sbin/policy-rc.d; }
		on_exit allow_daemons
		printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
		chmod 755 /usr/sbin/policy-rc.d
	fi
	apt_install slurm-wlm munge
fi

# Slurm listens on the address of the host's name, so that has to be loopback.
slurm_host=$(hostname -s)
if [[ $(getent ahostsv4 "$(hostname)" | head -n 1) != 127.0.0.1\ * ]]; then
	restore_hosts() { cat "$scratch/hosts" >/etc/hosts; }
	cp /etc/hosts "$scratch/hosts"
	on_exit restore_hosts
	{ echo "127.0.0.1 localhost $(hostname) $slurm_host"; grep -vwF "$slurm_host" "$scratch/hosts" || true; } >/etc/hosts
fi

slurm_dir=$scratch/slurm
mkdir -p "$slurm_dir"/{state,n1,n2,n3}
ln -s /dev/null "$slurm_dir/gpu0"
ln -s /dev/zero "$slurm_dir/gpu1"
echo "Name=gpu Type=h100 File=$slurm_dir/gpu[0-1] Flags=nvidia_gpu_env" >"$slurm_dir/gres.conf"
cat >"$slurm_dir/slurm.conf" <<CONF
ClusterName=test
SlurmctldHost=$slurm_host(127.0.0.1)
SlurmctldPort=$(free_port)
SlurmUser=root
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$slurm_dir/munge.sock
StateSaveLocation=$slurm_dir/state
SlurmdSpoolDir=$slurm_dir/%n
SlurmctldPidFile=$slurm_dir/slurmctld.pid
SlurmdPidFile=$slurm_dir/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
GresTypes=gpu
KillWait=12
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
NodeName=n1 NodeHostname=$slurm_host NodeAddr=127.0.0.1 Port=$(free_port) CPUs=8 Gres=gpu:h100:2
NodeName=n2 NodeHostname=$slurm_host NodeAddr=127.0.0.1 Port=$(free_port) CPUs=8 Gres=gpu:h100:2
PartitionName=main Nodes=n1,n2 Default=YES State=UP
NodeName=n3 NodeHostname=$slurm_host NodeAddr=127.0.0.1 Port=$(free_port) CPUs=1
PartitionName=spare Nodes=n3 PriorityTier=1 GraceTime=600
PartitionName=urgent Nodes=n3 PriorityTier=2
PartitionName=closed Nodes=n1,n2 State=DOWN
CONF
export PLEASETEST_TEST_SLURM_CONF=$slurm_dir/slurm.conf

slurm_pids=()
in_slurm() { SLURM_CONF=$PLEASETEST_TEST_SLURM_CONF "$@"; }
start_for_slurm() {
	SLURM_CONF=$PLEASETEST_TEST_SLURM_CONF "$@" >>"$slurm_dir/log" 2>&1 &
	slurm_pids=($! "${slurm_pids[@]}")
}
stop_slurm() {
	local pid
	in_slurm timeout 10 scancel --user root || true
	for pid in "${slurm_pids[@]}"; do kill "$pid" && wait "$pid" || true; done
}
await_slurm() {
	for _ in {1..300}; do
		"$@" && return
		sleep 0.1
	done
	cat "$slurm_dir/log" >&2
	exit 1
}
slurm_is_idle() { [[ $(in_slurm sinfo --noheader --partition main --format '%D %t' 2>/dev/null) == '2 idle' ]]; }

quietly mungekey --create --keyfile "$slurm_dir/munge.key"
on_exit stop_slurm
start_for_slurm munged --foreground --force --key-file "$slurm_dir/munge.key" --socket "$slurm_dir/munge.sock" \
	--pid-file "$slurm_dir/munged.pid" --seed-file "$slurm_dir/munge.seed"
await_slurm test -S "$slurm_dir/munge.sock"
start_for_slurm slurmctld -D
start_for_slurm slurmd -D -N n1
start_for_slurm slurmd -D -N n2
start_for_slurm slurmd -D -N n3
await_slurm slurm_is_idle
echo "with $PLEASETEST_TEST_SLURM_CONF"
