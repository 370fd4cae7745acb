package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestFollowingAnInvestigationAndRepeatingItsTrials(t *testing.T) {
	f := newFleet(t, `      build: {run: 'echo "$RANDOM$RANDOM" >built', artifacts: [built]}
      kernels:
        gpu: true
        needs: build
        run: |
          echo "facts: $(cat built) $(git rev-parse HEAD) [$PLEASETEST_TESTS]"
          echo "[ RUN      ] Sort.large"
          [ -e job.sh ] || exec echo "[       OK ] Sort.large (1 ms)"
          echo "sort.cu:12: Failure"; echo "[  FAILED  ] Sort.large (1 ms)"; exit 1
`)
	browser := NewBrowser(t)
	browser.Open(f.server.URL + "/investigations")
	f.gpuRunner("one", []string{"GPU-5b1e0c52-8a3f-4d67-9c21-7e4f0a6b3d90", "GPU-c7d94f18-2e6b-4a05-b3c8-91f5e2d7a046"})
	f.request("", "enable gpu", "please test")
	browser.AwaitText("#investigation-1", "1 new")
	browser.Resize(390, 800)
	for _, step := range []struct{ click, in, text string }{
		{"#investigation-1 a", "#findings", "fails 2 of 2 with this PR on two cards, and passes without it"},
		{"#trials li:last-child a", "#trial", "without the pull request"},
		{".graph li:last-child .job", ".log", "[Sort.large]"},
		{"#trial a", "#cost", "2 trials"},
		{"#cost", "#budget-nvidia_h100", "2 h 0 min"},
	} {
		browser.Click(step.click)
		browser.AwaitText(step.in, step.text)
		want(t, "sideways scrolling on a phone, with "+step.in, browser.ScrollsSideways(), false)
	}

	run := must.Get(api.Call[api.Run](t.Context(), api.NewClient(f.server.URL, "", nil), http.MethodGet, "runs/1", nil))
	c := &checkout{fleet: *f, dir: t.TempDir(), tmp: t.TempDir()}
	c.write("src/not-a-checkout", "")
	c.adminToken = f.Token("operator", "--admin")
	for _, trial := range run.Investigation.Trials {
		code := map[bool]int{true: 1}[trial.WithPullRequest]
		repeated := c.local(code, "--server="+f.server.URL, fmt.Sprint("--job=", trial.Job), "--simulate-gpu=nvidia_h100")
		facts := regexp.MustCompile(`facts: \d+ \w{40} \[Sort.large\]`).FindString(repeated)
		want(t, "whether it had its build and its tests, in "+repeated, facts != "", true)
		must.Contain(t, f.logs(), facts)
	}
}
