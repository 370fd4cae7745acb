package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestACommentRunsAGPUJobAndMovesTheLabel(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, database string) {
		t.Parallel()
		w := NewWorld(t, database, configuration)
		server := w.Serve()
		w.GitHub.DeliverTo(server.URL+"/webhook", nil)
		// Each of the first two lacks one thing that the GPU stage asks for.
		runners := []*Process{
			w.Runner(server, "no-card", "--tag", "cuda12"),
			w.Runner(server, "no-tag", "--slots", "0", "--simulate-gpu", "nvidia_h100"),
			w.Runner(server, "fitting", "--slots", "0", "--simulate-gpu", "nvidia_h100", "--tag", "cuda12"),
		}
		evidence := filepath.Join(t.TempDir(), "evidence")
		good := w.OpenPull("contributor", map[string]string{
			"kernels.sh": fmt.Sprintf(`echo "$PLEASETEST_RUNNER $PLEASETEST_GPU_ARCH $PLEASETEST_HEAD_SHA" >>'%s'`, evidence),
		})
		bad := w.OpenPull("contributor", map[string]string{"kernels.sh": "exit 3"})

		want(t, "a stranger's request", w.Ask(good, "contributor", "please test"), "-1")
		for _, command := range []string{"enable gpu", "please test"} {
			want(t, command, w.Ask(good, "core-signer", command), "+1")
			want(t, command, w.Ask(bad, "core-signer", command), "+1")
		}
		w.AwaitLabel(good, "tests-approved")
		w.AwaitLabel(bad, "tests-rejected")
		want(t, "the good result", strings.Fields(w.AwaitComment(good, "result"))[0], "+1")
		failure := w.AwaitComment(bad, "result")
		want(t, "the bad result", strings.Fields(failure)[0], "-1")
		must.Contain(t, failure, "nvidia_h100", "simulated", "exit code 3")
		ran := must.Get(os.ReadFile(evidence))
		want(t, "the job's own account", string(ran), "fitting sm_90 "+good.View().Head+"\n")

		want(t, "the signature", w.Ask(good, "core-signer", "+core"), "+1")
		w.AwaitLabel(good, "fully-signed")
		for _, runner := range runners {
			want(t, "a runner's exit code", runner.Stop(syscall.SIGTERM), 0)
		}
	})
}
