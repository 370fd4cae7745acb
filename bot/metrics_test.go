package bot

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"
)

// metricUse matches a metric's name, with any labels that are asked of it.
var metricUse = regexp.MustCompile(`(pleasetest_\w+)(?:\{([^}]*)\})?`)

func TestAlertsAndTheManualNameOnlyWhatIsExported(t *testing.T) {
	onBothDatabases(t, storyPolicy, func(w *world) {
		w.breakBaseline()
		w.openTested()
		w.bot.metrics.refusedWrites.WithLabelValues(writeComment)
		scrape := w.scrape()
		for _, use := range metricUse.FindAllStringSubmatch(string(must(os.ReadFile("../deploy/alerts.yaml"))), -1) {
			if !regexp.MustCompile(`(?m)^` + use[1] + `\b.*` + regexp.QuoteMeta(use[2])).MatchString(scrape) {
				w.Errorf("the alerts use %s, which is not exported", use[0])
			}
		}
		manual := string(must(os.ReadFile("../docs/operating/monitoring.md")))
		for _, use := range metricUse.FindAllStringSubmatch(manual, -1) {
			w.contains(scrape, "# TYPE "+use[1]+" ")
		}
		for _, exported := range regexp.MustCompile(`# TYPE (pleasetest_\w+)`).FindAllStringSubmatch(scrape, -1) {
			w.equal("mentions of "+exported[1]+" in the manual", strings.Count(manual, "`"+exported[1]+"`"), 1)
		}
	}, paced)
}

func TestGaugesTellTheBacklogTheBudgetAndIdleFlavours(t *testing.T) {
	onBothDatabases(t, storyPolicy, func(w *world) {
		pull := w.openPull()
		w.advance(2 * time.Hour)
		pull.write("core-signer", "please test")
		w.reconcileOnly()
		pull.write("core-signer", "A remark.")
		w.deliver()
		w.advance(70 * time.Second)
		budget := fmt.Sprintf(`pleasetest_github_writes_remaining{installation="%d",window="hour"} `, w.installation.ID())
		for _, line := range []string{
			`pleasetest_backlog_age_seconds{lane="inbox"} 70`, `pleasetest_backlog_age_seconds{lane="outbox"} 90`,
			`pleasetest_queue_oldest_wait_seconds{flavour="cpu"} 90`, `pleasetest_queue_live_runners{flavour="nvidia_h100"} 0`,
			`pleasetest_parked_threads{lane="builds"} 0`, "pleasetest_database_up 1", budget + "100000",
		} {
			w.contains(w.scrape(), line+"\n")
		}
		from := w.mark()
		w.settle()
		writes := w.mark() - from - w.requests(from, "GET", "") - w.requests(from, "POST", "access_tokens")
		w.contains(w.scrape(), fmt.Sprint(budget, 100000-writes, "\n"))
		w.ok(w.bot.Close())
		w.contains(w.scrape(), "pleasetest_database_up 0\n")
		w.bot = must(New(w.Context(), w.options))
	}, paced)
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
