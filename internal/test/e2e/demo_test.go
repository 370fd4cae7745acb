package e2e

import (
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// startDemo gives the demo one directory as its working, home, cache and temporary one.
func startDemo(t *testing.T, flags ...string) (demo *Process, wantNothingLeft func()) {
	t.Helper()
	t.Parallel()
	dir := t.TempDir()
	demo = Start(t, Command{
		Args: append([]string{"demo"}, flags...), Dir: dir,
		Env: []string{"HOME=" + dir, "TMPDIR=" + dir, "XDG_CACHE_HOME=" + dir},
	})
	return demo, func() {
		t.Helper()
		left := must.Get(os.ReadDir(dir))
		if len(left) > 0 {
			t.Errorf("the demo left %v", left)
		}
	}
}

func TestDemoOnceEndsFullySigned(t *testing.T) {
	demo, wantNothingLeft := startDemo(t, "--once")
	want(t, "the exit code", demo.Wait(), 0)
	want(t, "the warnings", demo.Stderr(), "")
	story, investigations, _ := strings.Cut(demo.Stdout(), "Another branch is built only at night")
	must.Contain(t, story, "please test", "👍", "+hold", "-hold", "(simulated GPU)",
		"Labels: externals-approved, fully-signed, release-pending, tests-approved, tests-ib-failure\n")
	// Three runs of the pull request, between two integration builds.
	for line, times := range map[string]int{
		"build passed": 5, "nvidia_h100 passed": 5, "amd_mi300x failed": 5,
		"(IB): 1 also in the IB.": 2, "(IB): 1 new, 1 also in the IB.": 1, "- `Kernels.fft_radix`": 1, "new: `Kernels.fft_radix`": 1,
		"ignore tests-rejected with ib-failure": 4, "Over the threshold": 2,
	} {
		want(t, "times that it says "+line, strings.Count(story, line), times)
	}
	must.Contain(t, investigations, "also in the base: `Kernels.vector_add`", "Nothing that fails this run is new",
		"This pull request broke an integration build", `Revert "Trim the list of architectures"`,
		"the machine's fault: `Kernels.prefix_scan`", "Tests passed", "is drained.")
	wantNothingLeft()
}

func TestDemoServesUntilInterrupted(t *testing.T) {
	demo, wantNothingLeft := startDemo(t, "--listen", "localhost:0")
	server := &Server{Process: demo, URL: demo.AwaitOutput(`Still serving at (\S+) `)[1]}
	status, _ := server.Get("/readyz")
	want(t, "/readyz", status, http.StatusOK)
	want(t, "the exit code", demo.Stop(syscall.SIGINT), 0)
	wantNothingLeft()
}

func TestDemoInterruptedDuringAJobLeavesNothing(t *testing.T) {
	demo, wantNothingLeft := startDemo(t, "--once")
	demo.AwaitOutput("starts on simulated")
	want(t, "the exit code", demo.Stop(syscall.SIGINT), 1)
	must.Contain(t, demo.Stderr(), "interrupted")
	wantNothingLeft()
}
