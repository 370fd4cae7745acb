package retention_test

import (
	"database/sql"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

var wholeYear = flag.Bool("year", false, "simulate a year at 100 pull requests a day, with the default retention")

const yearPolicy = `
repositories: [acme/widgets]
categories:
  core: {signers: [core-signer], paths: [src/]}
  gpu: {signers: [gpu-signer], paths: [kernels/]}
pipelines:
  default:
    stages:
      build: make
      lint: make lint
      unit: {needs: build, run: make test}
integration_builds:
  - {repository: acme/widgets, branch: main}
`

// forEver are the tables that gain a row for each pull request.
var forEver = []string{"archived_threads", "checks"}

// simulation has the bot serve one day's pull requests. For each later day, the rows that it
// wrote are copied under new ids and times. Integration builds and all pruning are the bot's own.
type simulation struct {
	*harness.World
	db     *sql.DB
	passed report.TestSet
}

// work ends every job. The tests fail if a test is named.
func (s *simulation) work(failing string) {
	for s.RunUntilIdle(); ; {
		job := must.Get(s.Runner.Claim(s.Context(), protocol.Claim{Runner: "runner", Session: "s", Key: fmt.Sprint(s.Serial.Add(1)), CPUSlotFree: true}))
		if job == nil {
			break
		}
		results, detail := report.Results{Passed: s.passed, Counts: report.Counts{Passed: s.passed.Len()}}, ""
		if job.Stage == "unit" && failing != "" {
			results.Counts.Failed, detail = 1, "1 test failed"
			results.Failures = []report.Case{{Test: failing, Status: report.Failed, Finding: harness.SortFailure()}}
		}
		if job.Stage == "unit" {
			s.OK(s.Runner.SendResults(s.Context(), job.Lease, results))
		}
		s.Finish(job, detail)
	}
	s.RunUntilIdle()
}

// playPull has half of them fail once and be pushed to, and a tenth be closed without a merge.
func (s *simulation) playPull(n int) {
	var paths []string
	for i := range 5 {
		paths = append(paths, fmt.Sprintf("%s/module%d/file%d.cc", []string{"src", "kernels"}[i%2], n, i))
	}
	pull := s.Open(fakegithub.NewPull{Title: fmt.Sprint("Speed up the sort in module ", n), Change: s.Change(paths...)})
	if n%2 == 0 {
		pull.Say("core-signer", "please test")
		s.work("sort")
		s.Advance(time.Minute)
		must.Get(pull.Push(s.Change(paths[0])))
	}
	pull.Say("core-signer", "please test")
	s.work("")
	pull.Write("core-signer", "+1")
	if n%10 == 9 {
		setOpen(pull, pull.Close)
		return
	}
	pull.Write("gpu-signer", "+1")
	pull.Say("core-signer", "merge")
	s.Wait(time.Minute)
	pull.ExpectState("merged")
}

func (s *simulation) build() {
	s.Advance(time.Minute)
	s.PushTo(s.Repo)
	s.RequestBuild()
	s.work("")
}

func (s *simulation) number(query string, args ...any) (n int64) {
	s.OK(s.db.QueryRow(query, args...).Scan(&n))
	return n
}

// dayTables are those to which pull requests add rows, with the condition for such a row.
var dayTables = [][2]string{
	{"runs", "owner_kind = 'thread'"}, {"jobs", "run_id IN (SELECT id FROM day.runs)"}, {"attempts", "run_id IN (SELECT id FROM day.runs)"},
	{"results", "attempt_id IN (SELECT id FROM day.attempts)"}, {"passed_tests", "attempt_id IN (SELECT id FROM day.attempts)"},
	{"triage", "TRUE"}, {"threads", "TRUE"}, {"facts", "TRUE"}, {"lanes", "kind <> 'builds' AND number > 0"}, {"checks", "TRUE"}, {"deliveries", "TRUE"},
}

// recordDay returns the statements that add the day so far again, ?1 days later.
func (s *simulation) recordDay() (statements []string) {
	must.Get(s.db.Exec(`ATTACH ':memory:' AS day`))
	for _, t := range dayTables {
		must.Get(s.db.Exec(fmt.Sprintf(`CREATE TABLE day.%s AS SELECT * FROM main.%[1]s WHERE %s`, t[0], t[1])))
		var columns string
		s.OK(s.db.QueryRow(`SELECT string_agg(name, ' ') FROM pragma_table_info(?, 'main')`, t[0]).Scan(&columns))
		values := strings.Fields(columns)
		for i, column := range values {
			switch {
			case strings.HasSuffix(column, "_at"):
				values[i] = fmt.Sprintf("IIF(%s = 0, 0, %[1]s + ?1 * %d)", column, day.Milliseconds())
			case slices.Contains([]string{"id", "run_id", "job_id", "attempt_id", "number", "owner_number"}, column):
				values[i] = column + " + ?1 * 10000"
			case column == "guid" || t[0] == "checks" && column == "head":
				values[i] = "lower(hex(randomblob(length(" + column + ") / 2)))"
			}
		}
		statements = append(statements, fmt.Sprintf(`INSERT INTO main.%s SELECT %s FROM day.%[1]s WHERE ?1 > 0`, t[0], strings.Join(values, ", ")))
	}
	return statements
}

// census is the database at the end of a day. Bytes leaves out the pages that are free for new rows.
type census struct {
	rows        map[string]int
	file, bytes int64
}

func (s *simulation) count() census {
	must.Get(s.db.Exec(`PRAGMA main.wal_checkpoint(TRUNCATE)`))
	return census{
		rows: harness.CountRows(s.TB, s.Options.Database), file: must.Get(os.Stat(s.Options.Database)).Size(),
		bytes: (s.number(`PRAGMA main.page_count`) - s.number(`PRAGMA main.freelist_count`)) * s.number(`PRAGMA main.page_size`),
	}
}

func TestTheDatabaseLevelsOff(t *testing.T) {
	pulls, tests, shown, policy := 10, 100, []int{4, 20, 26}, yearPolicy+"storage: {keep_history: 4d, keep_logs: 2d, keep_artifacts: 1d}\n"
	if *wholeYear {
		pulls, tests, shown, policy = 100, 2000, []int{30, 90, 120, 180, 270, 365}, yearPolicy
	}
	s := &simulation{World: harness.New(t, policy)}
	s.db = harness.OpenSQL(s.Options.Database)
	defer s.db.Close()
	s.db.SetMaxOpenConns(1)
	must.Get(s.db.Exec(`PRAGMA synchronous = OFF`))
	names := make([]string, tests)
	for i := range names {
		names[i] = fmt.Sprint("test", i)
	}
	s.passed = report.NewTestSet(append(names, "sort")...)

	start := s.Now()
	s.build()
	for n := range pulls {
		s.playPull(n)
	}
	s.Wait(time.Hour)
	addDay, counts := s.recordDay(), map[int]census{}
	for d := 1; d <= slices.Max(shown); d++ {
		s.Advance(start.Add(time.Duration(d) * day).Sub(s.Now()))
		s.build()
		s.build()
		for _, statement := range addDay {
			must.Get(s.db.Exec(statement, d))
		}
		age(s.World, 20*time.Hour)
		if slices.Contains(shown, d) {
			counts[d] = s.count()
			t.Logf("day %3d: the file has %.1f MB, of which %.1f are in use", d, float64(counts[d].file)/1e6, float64(counts[d].bytes)/1e6)
		}
	}

	from, to := shown[len(shown)-2], shown[len(shown)-1]
	added := (to - from) * pulls
	for _, table := range slices.Sorted(maps.Keys(counts[to].rows)) {
		var rows []int
		for _, d := range shown {
			rows = append(rows, counts[d].rows[table])
		}
		if slices.Max(rows) > 2 {
			t.Logf("%-18s %7d", table, rows)
		}
		if grown := counts[to].rows[table] - counts[from].rows[table]; grown > 0 && (!slices.Contains(forEver, table) || grown > added) {
			t.Errorf("%s grew by %d rows in the last %d days", table, grown, to-from)
		}
	}
	early, late := counts[shown[0]].bytes/int64((shown[0]+1)*pulls), (counts[to].bytes-counts[from].bytes)/int64(added)
	t.Logf("a pull request adds %d bytes at first, and %d for ever", early, late)
	if late > early/10 {
		t.Errorf("the database still grows by %d bytes for each pull request", late)
	}
}
