package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestACardGoesFromOneJobToTheNextThatIsPrepared(t *testing.T) {
	f := newFleet(t, `      build: {run: cp job.sh built.sh, artifacts: [built.sh]}
      kernels: {gpu: true, needs: [build], run: sh built.sh, artifacts: [built.sh]}
`)
	node := f.gpuRunner("node", []string{"GPU-aaaa"}, f.sandboxed()...)
	first := f.request(`echo first >>"$MEET/ran"; `+atGate, "enable gpu", "please test")
	f.lines("ran", 1)
	second := f.request(`echo second >>"$MEET/ran"; git diff-index --quiet HEAD`, "enable gpu", "please test")
	node.AwaitOutput("job prepared")
	f.touch("gate")
	f.wantPassed(first)
	f.wantPassed(second)
	want(t, "the order", strings.Join(f.lines("ran", 2), " "), "first second")
	must.Contain(t, f.logs(), "Preparing the files began while the job was queued")

	_, metrics := f.server.Get("/metrics")
	must.Contain(t, metrics, `pleasetest_card_seconds_total{flavour="nvidia_h100"} `)
	must.Equal(t, regexp.MustCompile(`pleasetest_card_busy_seconds_total\{flavour="nvidia_h100"\} [0.]*[1-9]`).MatchString(metrics), true)
	_, page := f.server.Get("/queue")
	must.Contain(t, page, "In the last 7 days the cards ran scripts for ")
}
