package launcher

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// echoAPI refuses every call, and names its credentials and its path.
func echoAPI(t *testing.T) (url, authority string) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, `{"message": "%s at %s"}`, r.Header.Get("Authorization"), r.URL.Path)
	}))
	t.Cleanup(server.Close)
	return server.URL, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

const kubeContexts = "current-context: c\ncontexts: [{name: other}, {name: c, context: {cluster: k, user: u, namespace: ci}}]\n"

func kubeconfigOf(cluster, user string) string {
	return "clusters: [{name: k, cluster: {" + cluster + "}}]\nusers: [{name: u, user: {" + user + "}}]\n"
}

func TestKubeconfigs(t *testing.T) {
	url, authority := echoAPI(t)
	dir, server := t.TempDir(), "server: '"+url+"', "
	must.WriteFile(t, dir+"/ca.crt", authority)
	must.WriteFile(t, dir+"/token", "from-file\n")
	inline := kubeContexts + kubeconfigOf(server+"certificate-authority-data: "+base64.StdEncoding.EncodeToString([]byte(authority)), "token: inline")
	beside := must.WriteFile(t, dir+"/beside", kubeconfigOf(server+"certificate-authority: ca.crt", "tokenFile: token"))
	list := []string{filepath.Join(dir, "absent"), must.WriteFile(t, t.TempDir()+"/contexts", kubeContexts), beside, must.WriteFile(t, dir+"/later", inline)}
	t.Setenv("KUBECONFIG", strings.Join(list, string(os.PathListSeparator)))
	for _, c := range []struct{ path, namespace, answer string }{
		{must.WriteFile(t, dir+"/windows", asWindowsSaves(inline)), "", "403: Bearer inline at /apis/batch/v1/namespaces/ci/jobs"},
		{"", "own", "403: Bearer from-file at /apis/batch/v1/namespaces/own/jobs"},
	} {
		cluster, err := NewKubernetes(c.path, c.namespace)
		must.OK(t, err)
		_, err = cluster.list(t.Context(), "a")
		must.Fail(t, err, c.answer)
	}
}

func TestAnAccountsTokenIsReadAgain(t *testing.T) {
	url, authority := echoAPI(t)
	dir := t.TempDir()
	must.WriteFile(t, dir+"/ca.crt", authority)
	must.WriteFile(t, dir+"/namespace", "ci\n")
	api, err := apiOfAccount(url, dir)
	must.OK(t, err)
	for _, token := range []string{"first", "rotated"} {
		must.WriteFile(t, dir+"/token", token)
		_, err = api.list(t.Context(), "a")
		must.Fail(t, err, "Bearer "+token+" at /apis/batch/v1/namespaces/ci/jobs")
	}
}

func TestBadKubeconfigsNameTheCauseAndNotTheToken(t *testing.T) {
	const server, token = "server: 'https://k.example.org'", "token: s3cret"
	for text, cause := range map[string]string{
		kubeconfigOf(server, token): `current-context "": there is no cluster`,
		kubeContexts + kubeconfigOf("server: 'http://k.example.org'", token):         "https://",
		kubeContexts + kubeconfigOf(server, "exec: {command: login}"):                "plugins are not run",
		kubeContexts + kubeconfigOf(server+", certificate-authority: no.crt", token): "no.crt",
		kubeContexts + kubeconfigOf(server+", certificate-authority: config", token): "no PEM certificate",
		kubeContexts + kubeconfigOf(server, "client-certificate-data: AAAA"):         "the client certificate",
		kubeContexts + kubeconfigOf(server, token+", ["):                             "reading the kubeconfig",
	} {
		_, err := NewKubernetes(must.WriteFile(t, t.TempDir()+"/config", text), "")
		if must.Fail(t, err, cause); strings.Contains(fmt.Sprint(err), "s3cret") {
			t.Errorf("the token is in %v", err)
		}
	}
}

func TestAPodsRunnerGetsTheSignalAndKnowsItsTime(t *testing.T) {
	for template, seconds := range map[string]int64{`{}`: 330, `{"spec": {"terminationGracePeriodSeconds": 45}}`: 45} {
		p := &pool{program: "pleasetest", kubernetes: kubernetesPool{template: []byte(template)}}
		pod := must.Get(jobOf(runnerSpec{pool: p})).child("spec").child("template")
		container := runnerContainer(pod)
		must.Equal[any](t, container["command"], []string{"pleasetest"}) // no shell is before it
		must.Equal[any](t, pod.child("spec")["terminationGracePeriodSeconds"], seconds)
		must.Equal[any](t, container.find("env", "name", killWaitVariable)["value"], fmt.Sprint(seconds, "s"))
	}
}

func TestHowFarAJobHasCome(t *testing.T) {
	waiting := func(reason string) string {
		return `{"phase": "Pending", "containerStatuses": [{"name": "runner", "state": {"waiting": {"reason": "` + reason + `", "message": "why"}}}]}`
	}
	for _, c := range []struct {
		status, refusal string
		halfMade        bool
		phase           phase
		detail          string
	}{
		{phase: pending},
		{halfMade: true, phase: stuck, detail: "its Secret may never have been stored"},
		{halfMade: true, status: `{"phase": "Running"}`, phase: running},
		{refusal: "exceeded quota: gpus", phase: pending, detail: "exceeded quota: gpus"},
		{refusal: "violates PodSecurity", phase: stuck, detail: "violates PodSecurity"},
		{status: `{"phase": "Pending", "conditions": [{"type": "PodScheduled", "status": "False", "message": "no node"}]}`, phase: pending, detail: "no node"},
		{status: waiting("ErrImagePull"), phase: pending, detail: "why"},
		{status: waiting("ImagePullBackOff"), phase: stuck, detail: "why"},
		{status: `{"phase": "Failed", "message": "evicted"}`, phase: ended, detail: "evicted"},
		{status: `{"phase": "Running", "containerStatuses": [{"name": "proxy"}, {"name": "runner", "state": {"terminated": {"exitCode": 1, "message": "no card"}}}]}`,
			phase: ended, detail: "exit code 1: no card"},
	} {
		j := job{Metadata: metadata{UID: "u", Annotations: map[string]string{}}}
		if !c.halfMade {
			j.Metadata.Annotations[storedAnnotation] = "true"
		}
		var pods []pod
		if c.status != "" {
			must.OK(t, json.Unmarshal([]byte(`[{"metadata": {"ownerReferences": [{"uid": "u"}]}, "status": `+c.status+`}]`), &pods))
		}
		refusals := []event{{Message: "another Job's"}}
		if c.refusal != "" {
			refusals = append(refusals, event{struct{ UID string }{"u"}, c.refusal})
		}
		if r := j.runner(1, pods, refusals); r.phase != c.phase || r.detail != c.detail {
			t.Errorf("%+v gives %+v", c, r)
		}
	}
}
