package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestJobsOutliveJumpsOfTheDatabasesClock(t *testing.T) {
	t.Parallel()
	// Named last, PostgreSQL's own functions give way to those of the test's schema.
	location := regexp.MustCompile(`search_path=\w+`).ReplaceAllString(storetest.Postgres(t), "$0,pg_catalog")
	db := harness.OpenSQL(location)
	defer db.Close()
	setClock := func(off string) {
		must.Get(db.Exec(`CREATE OR REPLACE FUNCTION clock_timestamp() RETURNS timestamptz
			LANGUAGE sql AS $$ SELECT pg_catalog.clock_timestamp() + interval '` + off + `' $$`))
	}
	setClock("0")
	f := &fleet{World: NewWorld(t, location, fleetHead+cpuStage), meet: t.TempDir()}
	f.serve()
	f.runner("one")
	script := `echo started >> "$MEET/starts"; ` + atGate
	running := f.request(script, "please test")
	f.lines("starts", 1)
	queued := f.request(script, "please test")

	for jumps, off := range []string{"400 days", "-400 days", "0"} {
		setClock(off)
		must.Eventually(t, "the jump in the log", func() bool { return strings.Count(f.server.Stderr(), "has jumped") > jumps })
		f.say(running, "status")
	}
	f.touch("gate")
	f.AwaitLabel(running, "tests-approved")
	f.AwaitLabel(queued, "tests-approved")
	if starts := f.lines("starts", 2); len(starts) != 2 {
		t.Errorf("two jobs started %d times", len(starts))
	}
}
