package bot_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// metricUse matches a metric's name, with any labels that are asked of it.
var metricUse = regexp.MustCompile(`(pleasetest_\w+)(?:\{([^}]*)\})?`)

func TestAlertsAndTheManualNameOnlyWhatIsExported(t *testing.T) {
	harness.OnBothDatabases(t, storyPolicy, func(w *harness.World) {
		w.BreakBaseline()
		w.GitHub.FailNext("POST", "/comments", fakegithub.Fault{Status: http.StatusUnprocessableEntity})
		w.OpenTested()
		scrape := w.Scrape()
		for _, use := range metricUse.FindAllStringSubmatch(string(must.Get(os.ReadFile("../deploy/alerts.yaml"))), -1) {
			if !regexp.MustCompile(`(?m)^` + use[1] + `\b.*` + regexp.QuoteMeta(use[2])).MatchString(scrape) {
				w.Errorf("the alerts use %s, which is not exported", use[0])
			}
		}
		manual := string(must.Get(os.ReadFile("../docs/operating/monitoring.md")))
		for _, use := range metricUse.FindAllStringSubmatch(manual, -1) {
			w.Contains(scrape, "# TYPE "+use[1]+" ")
		}
		for _, exported := range regexp.MustCompile(`# TYPE (pleasetest_\w+)`).FindAllStringSubmatch(scrape, -1) {
			w.Equal("mentions of "+exported[1]+" in the manual", strings.Count(manual, "`"+exported[1]+"`"), 1)
		}
	}, harness.Paced)
}

func TestGaugesTellTheBacklogTheBudgetAndIdleFlavours(t *testing.T) {
	harness.OnBothDatabases(t, storyPolicy, func(w *harness.World) {
		pull := w.OpenPull()
		w.Advance(2 * time.Hour)
		pull.Write("core-signer", "please test")
		w.ReconcileOnly()
		pull.Write("core-signer", "A remark.")
		w.Deliver()
		w.Advance(70 * time.Second)
		budget := fmt.Sprintf(`pleasetest_github_writes_remaining{installation="%d",window="hour"} `, w.Installation.ID())
		for _, line := range []string{
			`pleasetest_backlog_age_seconds{lane="inbox"} 70`, `pleasetest_backlog_age_seconds{lane="outbox"} 90`,
			`pleasetest_queue_oldest_wait_seconds{flavour="cpu"} 90`, `pleasetest_queue_live_runners{flavour="nvidia_h100"} 0`,
			`pleasetest_parked_threads{lane="builds"} 0`, "pleasetest_database_up 1", budget + "100000",
		} {
			w.Contains(w.Scrape(), line+"\n")
		}
		from := w.RequestCount()
		w.RunUntilIdle()
		// A swap of labels counts twice.
		writes := w.RequestCount() - from - w.CountRequests(from, "GET", "") - w.CountRequests(from, "POST", "access_tokens") + w.CountRequests(from, "POST", "/graphql")
		w.Contains(w.Scrape(), fmt.Sprint(budget, 100000-writes, "\n"))
		w.OK(w.Bot.Close())
		w.Contains(w.Scrape(), "pleasetest_database_up 0\n")
		w.Start()
	}, harness.Paced)
}

func TestAlertRulesPassPromtool(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("promtool"); err != nil {
		t.Skip("needs promtool on the PATH")
	}
	for _, args := range [][]string{{"check", "rules", "../deploy/alerts.yaml"}, {"test", "rules", "../deploy/alerts_test.yaml"}} {
		if output, err := exec.Command("promtool", args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args, err, output)
		}
	}
}
