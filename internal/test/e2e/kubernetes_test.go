package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

type kubernetesSite struct {
	*launchSite
	admin, namespace string
}

func (k kubernetesSite) kubectl(args ...string) string {
	k.t.Helper()
	return k.output("kubectl", append([]string{"--kubeconfig", k.admin, "--cache-dir", k.dir + "/cache", "--namespace", k.namespace}, args...)...)
}

// account returns the kubeconfig of an account with the rights that the manual lists, in a new namespace.
func (k kubernetesSite) account() string {
	manual := must.Get(os.ReadFile("../../../docs/operating/launchers.md"))
	role := regexp.MustCompile("apiVersion: rbac[^`]+").Find(manual)
	k.kubectl("create", "--validate=false", "--filename", k.write("account.yaml", `
{apiVersion: v1, kind: Namespace, metadata: {name: `+k.namespace+`}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: launcher}}
---
`+string(role)+`
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: launcher}
roleRef: {kind: Role, name: pleasetest-launcher}
subjects: [{kind: ServiceAccount, name: launcher}]
`))
	k.kubectl("wait", "--for=create", "--timeout="+patience.String(), "serviceaccount/default")
	return k.write("kubeconfig", `
current-context: c
contexts: [{name: c, context: {cluster: k, user: u, namespace: `+k.namespace+`}}]
clusters: [{name: k, cluster: `+k.kubectl("config", "view", "--flatten", "--output=jsonpath={.clusters[0].cluster}")+`}]
users: [{name: u, user: {token: `+k.kubectl("create", "token", "launcher")+`}}]
`)
}

type runnerPod struct {
	Metadata struct {
		Name   string
		Labels map[string]string
	}
	Spec struct {
		NodeSelector                 map[string]string
		Tolerations                  []struct{ Key string }
		ActiveDeadlineSeconds        int
		AutomountServiceAccountToken *bool
		Containers                   []struct {
			Image         string
			Command, Args []string
			VolumeMounts  []struct{ MountPath string }
			Resources     struct{ Limits map[string]string }
			Env           []struct {
				Name      string
				ValueFrom struct{ SecretKeyRef struct{ Name, Key string } }
			}
		}
	}
}

// awaitPods returns the pods by their image.
func (k kubernetesSite) awaitPods(count int) map[string]runnerPod {
	var list struct{ Items []runnerPod }
	must.Eventually(k.t, "the runners' pods", func() bool {
		list.Items = nil
		must.OK(k.t, json.Unmarshal([]byte(k.kubectl("get", "pods", "--output=json")), &list))
		return len(list.Items) == count
	})
	pods := map[string]runnerPod{}
	for _, pod := range list.Items {
		pods[pod.Spec.Containers[0].Image] = pod
	}
	return pods
}

func newKubernetesSite(t *testing.T) kubernetesSite {
	admin := os.Getenv("PLEASETEST_TEST_KUBECONFIG")
	if admin == "" {
		t.Skip("needs PLEASETEST_TEST_KUBECONFIG, from .ci/services/kubernetes.sh")
	}
	t.Parallel()
	return kubernetesSite{newLaunchSite(t, "nvidia_h100: sm_90, amd_mi300x: gfx942", `
      kernels: {gpu: {count: 2}, run: echo $CUDA_VISIBLE_DEVICES >DIR/cards}
`), admin, "test-" + strings.ToLower(rand.Text())}
}

func (k kubernetesSite) awaitEmpty() {
	k.t.Helper()
	must.Eventually(k.t, "an empty namespace", func() bool { return k.kubectl("get", "jobs,pods,secrets", "--output=name") == "" })
}

func TestKubernetesRunsAPullRequestAndIsLeftClean(t *testing.T) {
	k := newKubernetesSite(t)
	kubeconfig := k.account()
	k.write("pod.yaml", `
metadata: {labels: {team: ci}}
spec:
  nodeSelector: {zone: a}
  tolerations: [{key: gpus, operator: Exists}]
  containers: [{name: main, image: cuda, resources: {limits: {memory: 64Gi}}}]
`)
	launch := func() *Process {
		return k.launch("kubernetes", "flavours: {nvidia_h100: {node_selector: {product: H100}, pod_template: pod.yaml}}",
			"--kubeconfig", kubeconfig, "--image=rocm", "--flavour=amd_mi300x=product=MI300X")
	}
	first := launch()
	onNVIDIA, onAMD := k.request("enable nvidia_h100", "please test"), k.request("enable amd_mi300x", "please test")
	first.AwaitOutput(`(?s)submitted a runner.*submitted a runner`)
	first.Stop(syscall.SIGKILL)
	second := launch()

	pods := k.awaitPods(2)
	amd, nvidia := pods["rocm"].Spec, pods["cuda"].Spec
	container := nvidia.Containers[0]
	want(t, "AMD cards", amd.Containers[0].Resources.Limits["amd.com/gpu"], "2")
	want(t, "AMD nodes", amd.NodeSelector["product"], "MI300X")
	want(t, "NVIDIA cards", container.Resources.Limits["nvidia.com/gpu"], "2")
	want(t, "NVIDIA nodes", nvidia.NodeSelector["product"]+" "+nvidia.NodeSelector["zone"], "H100 a")
	want(t, "the template's memory", container.Resources.Limits["memory"], "64Gi")
	want(t, "the template's toleration", nvidia.Tolerations[0].Key, "gpus")
	want(t, "the template's label", pods["cuda"].Metadata.Labels["team"], "ci")
	want(t, "the deadline", nvidia.ActiveDeadlineSeconds, 4500)
	want(t, "an account's token", *nvidia.AutomountServiceAccountToken, false)
	want(t, "the command", strings.Join(container.Command, " "), "pleasetest")
	must.Contain(t, strings.Join(container.Args, " "), "--time-left=1h7m30s", "--workspace=/workspace")
	want(t, "the mounts", fmt.Sprint(container.VolumeMounts), "[{/var/lib/pleasetest} {/workspace}]")

	secret := container.Env[0].ValueFrom.SecretKeyRef
	ticket := must.Get(base64.StdEncoding.DecodeString(k.kubectl("get", "secret", secret.Name, "--output=jsonpath={.data."+secret.Key+"}")))
	visible := k.kubectl("get", "jobs,pods,events", "--output=yaml") + first.Stderr()
	want(t, "a token shows", strings.Contains(visible, string(ticket)) || strings.Contains(visible, k.token), false)

	// There is no kubelet, so the test plays its part.
	asKubelet := Command{
		Args: append(container.Args, "--work-dir="+t.TempDir(), "--workspace="+t.TempDir()),
		Env:  append(k.env, container.Env[0].Name+"="+string(ticket)),
	}
	want(t, "the runner's exit code", Start(t, asKubelet).Wait(), 0)
	k.AwaitLabel(onNVIDIA, "tests-approved")
	want(t, "the job's cards", strings.Count(k.awaitFile("cards"), "GPU-"), 2)
	again := Start(t, asKubelet)
	want(t, "the exit code with a used ticket", again.Wait(), 1)
	must.Contain(t, again.Stderr(), "single-use")
	k.kubectl("patch", "pod", pods["cuda"].Metadata.Name, "--subresource=status", "--type=merge", "--patch", `{"status": {"phase": "Succeeded"}}`)

	want(t, "the pod that is left", k.awaitPods(1)["rocm"].Metadata.Name, pods["rocm"].Metadata.Name)
	k.say(onAMD, "abort")
	k.awaitEmpty()
	want(t, "a runner after the restart", strings.Contains(second.Stderr(), "submitted"), false)
}

func TestKubernetesRefusalsAreExplainedAndClearedUp(t *testing.T) {
	k := newKubernetesSite(t)
	k.write("misspelt.yaml", "spec: {tolerashuns: []}")
	// The Job is accepted, and only its pod is refused.
	k.write("refused.yaml", "spec: {serviceAccountName: absent}")
	launcher := k.launch("kubernetes", "flavours: {nvidia_h100: {pod_template: misspelt.yaml}, amd_mi300x: {pod_template: refused.yaml}}",
		"--kubeconfig", k.account(), "--image=runner")
	pull := k.request("enable gpu", "please test")
	launcher.AwaitOutput(`backing off.*nvidia_h100.*unknown field.*tolerashuns`)
	launcher.AwaitOutput(`backing off.*amd_mi300x.*refused its pod.*absent`)
	k.say(pull, "abort")
	k.awaitEmpty()
}
