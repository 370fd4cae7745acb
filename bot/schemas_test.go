package bot_test

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

var update = flag.Bool("update", false, "save a populated database of the newest schema")

var engines = map[string]func(testing.TB) string{"sqlite": storetest.SQLite, "postgres": storetest.Postgres}

const (
	schemasDir = "testdata/schemas"
	regenerate = "go test ./bot -run TestSavedSchemas -update"

	storyPolicy = harness.Manual + `
gpus: {nvidia_h100: sm_90}
hold_managers: [acme/admins]
pacing: {per_minute: 6000, per_hour: 100000}
integration_builds:
  - {repository: acme/widgets, branch: main, schedule: "0 3 * * *", open_issue: true}
`
)

// savedState is what the world outside a saved database had of it. Its secrets open nothing else.
type savedState struct {
	Rows                     map[string]int
	RunnerToken, AdminToken  string
	CookieName, CookieSecret string
	Lease                    protocol.Lease
}

// scenario makes a database to save. Saved ones are tried against a GitHub that has
// seen it, so add to the end of its play, and change nothing before that.
type scenario struct {
	// prefix starts the names of its files.
	prefix string
	policy string
	// play also returns what takes up the work that it has left.
	play func(*harness.World) (savedState, func(savedState))
}

var scenarios = []scenario{
	{"", storyPolicy, func(w *harness.World) (savedState, func(savedState)) {
		s := playStory(w)
		return s.savedState, func(kept savedState) {
			s.savedState = kept
			expectStoryGoesOn(w, s)
		}
	}},
	{"takeover-", takeoverPolicy, playTakeover},
}

// story leaves work at every stage.
type story struct {
	savedState
	signed, held, triaged, running, queued, unsent, unread, hidden harness.Thread
	unsentReaction                                                 int64
}

func playStory(w *harness.World) (s story) {
	s.RunnerToken = w.NewToken(queue.TokenSpec{Name: "node"})
	s.AdminToken = w.NewToken(queue.TokenSpec{Name: "operator", Role: queue.RoleAdmin})
	w.Runner = protocol.NewClient(harness.PublicURL, s.RunnerToken, w)
	w.GitHub.AddUser("contributor")
	w.GitHub.AddTeamMember("acme", "admins", "team-member")
	private := w.CreateRepo("acme/tools", true)
	private.SetCollaborator("core-signer", fakegithub.Read)

	w.BuildWith("sort", "")
	w.RunSchedules(time.Minute)
	w.PushTo(w.Repo)
	w.BreakBaseline()
	must.Get(w.Runner.Claim(w.Context(), protocol.Claim{Runner: "spare", Session: "spare", Key: "spare", CPUSlotFree: true}))
	s.signed = w.OpenTested()
	s.signed.Say("core-signer", "+1")
	s.held = w.OpenTested()
	s.held.Say("core-signer", "+1")
	s.held.Say("team-member", "hold")
	s.triaged = w.OpenStarted()
	w.FailSort()
	s.hidden = w.Propose(private, fakegithub.NewPull{})
	s.hidden.Say("core-signer", "please test")
	w.FailAll(func(what string) string { return "secret-" + what })
	s.running = w.OpenStarted()
	s.Lease = w.TakeJob().Lease
	s.queued = w.OpenPull()
	s.queued.Say("core-signer", fmt.Sprintf("please test with #%d", s.held.Number()))
	cookie := w.SignIn("core-signer").Jar.Cookies(must.Get(url.Parse(harness.PublicURL)))[0]
	s.CookieName, s.CookieSecret = cookie.Name, cookie.Value
	w.WriteStore(func(tx *store.Tx) error {
		return errors.Join(w.Queue().Pause(tx, "nvidia_h100", "a new driver", "operator"), w.Queue().Drain(tx, "spare", "new fans"))
	})
	s.unsent, s.unread = w.OpenPull(), w.OpenPull()
	s.unsentReaction = s.unsent.Write("core-signer", "hold")
	w.ReconcileOnly()
	s.unread.Write("core-signer", "+1")
	w.Deliver()
	return s
}

// expectStoryGoesOn takes up each piece of work where the story left it.
func expectStoryGoesOn(w *harness.World, s story) {
	w.Runner = protocol.NewClient(harness.PublicURL, s.RunnerToken, w)
	w.RunUntilIdle()
	s.unsent.OnlyComment("hold")
	s.unsent.ExpectReaction(s.unsentReaction, "+1")
	s.unread.ExpectLabels("core-approved fully-signed tests-pending")
	w.Finish(&protocol.Assignment{Lease: s.Lease}, "")
	w.EndJob("")
	w.ExpectNoJob()
	w.RunUntilIdle()
	w.Contains(strings.Join(s.running.View().Labels, " "), "tests-approved")
	w.Contains(strings.Join(s.queued.View().Labels, " "), "tests-approved")
	w.Contains(s.held.StatusComment(), "On hold")
	s.held.Say("team-member", "unhold")
	s.held.ExpectLabels("core-approved fully-signed tests-approved")
	s.signed.Say("core-signer", "merge")
	s.signed.ExpectState("merged")
	s.triaged.Say("core-signer", "please test")
	w.FailSort()
	results := s.triaged.BotComments("result")
	w.Equal("results", len(results), 2)
	w.Contains(results[1].Body, "1 also in the IB")
	w.ExpectOwnIssues("open")
	w.PushTo(w.Repo)
	w.BuildWith("sort", "")
	w.ExpectOwnIssues("closed")
	for _, pull := range []harness.Thread{s.signed, s.held, s.triaged, s.running, s.queued, s.unsent, s.unread, s.hidden} {
		pull.OnlyComment("welcome")
		pull.StatusComment()
	}

	admin, reader := w.Browser(), w.Browser()
	admin.Header.Set("Authorization", "Bearer "+s.AdminToken)
	reader.Header.Set("Cookie", s.CookieName+"="+s.CookieSecret)
	w.Contains(admin.Get("/api/v1/flavours").Body.String(), "a new driver")
	w.Contains(admin.Get("/runs/5").Body.String(), "sorted")
	w.Contains(reader.Get("/runs/6").Body.String(), "secret-headline")
	w.Equal("a stranger's status", w.Browser().Get("/runs/6").Code, http.StatusNotFound)
	for _, page := range []string{"/", "/runs", "/queue", "/ibs", "/jobs/2", "/threads/acme/tools/1"} {
		w.Equal(page, admin.Get(page).Code, http.StatusOK)
	}
}

// migrationSums has a line for each migration, in order.
func migrationSums() (sums []string) {
	for _, path := range must.Get(filepath.Glob("../internal/server/store/migrations/*.sql")) {
		text := strings.ReplaceAll(string(must.Get(os.ReadFile(path))), "\r\n", "\n")
		sums = append(sums, fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(text)), filepath.Base(path)))
	}
	return sums
}

func (sc scenario) world(t *testing.T, engine string) *harness.World {
	return harness.New(t, sc.policy, harness.WithSignIn, harness.Paced, harness.OnDatabase(engines[engine](t)))
}

func saveSchema(t *testing.T, dir string, sums []string) {
	if _, err := os.Stat(filepath.Join(dir, "released")); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("%s is released: undo the change, and add a migration", dir)
	}
	storetest.Postgres(t) // without it, save neither
	must.OK(t, os.MkdirAll(dir, 0o755))
	saved := t.Run("update", func(t *testing.T) {
		for engine := range engines {
			for _, sc := range scenarios {
				t.Run(sc.prefix+engine, func(t *testing.T) { sc.save(t, dir, engine) })
			}
		}
	})
	if !saved {
		t.FailNow()
	}
	must.OK(t, os.WriteFile(filepath.Join(dir, "migrations.sha256"), []byte(strings.Join(sums, "")), 0o644))
}

func TestSavedSchemasOpenWholeAndStillWork(t *testing.T) {
	t.Parallel()
	sums := migrationSums()
	newest := filepath.Join(schemasDir, strconv.Itoa(len(sums)))
	if *update {
		saveSchema(t, newest, sums)
	}
	if _, err := os.Stat(newest); err != nil {
		t.Fatalf("the newest schema has no saved database: run `%s`", regenerate)
	}
	for _, entry := range must.Get(os.ReadDir(schemasDir)) {
		dir, version := filepath.Join(schemasDir, entry.Name()), must.Get(strconv.Atoi(entry.Name()))
		if saved := must.Get(os.ReadFile(filepath.Join(dir, "migrations.sha256"))); version > len(sums) ||
			strings.ReplaceAll(string(saved), "\r\n", "\n") != strings.Join(sums[:version], "") {
			t.Fatalf("a migration of schema %d was edited. If that is released, add a new one instead; if not, run `%s`", version, regenerate)
		}
		for engine := range engines {
			for _, sc := range scenarios {
				t.Run(entry.Name()+"/"+sc.prefix+engine, func(t *testing.T) { sc.try(t, dir, engine) })
			}
		}
	}
}

func (sc scenario) save(t *testing.T, dir, engine string) {
	w, path := sc.world(t, engine), filepath.Join(dir, sc.prefix+engine)
	kept, _ := sc.play(w)
	w.OK(w.Bot.Close())
	// Loaded elsewhere, it must not pass for a restored one.
	db := harness.OpenSQL(w.Options.Database)
	must.Get(db.Exec(`DELETE FROM restore_check`))
	w.OK(db.Close())
	kept.Rows = harness.CountRows(t, w.Options.Database)
	harness.SaveDatabase(w, path+".gz")
	w.OK(os.WriteFile(path+".json", append(must.Get(json.MarshalIndent(kept, "", "  ")), '\n'), 0o644))
	w.Start()
}

func (sc scenario) try(t *testing.T, dir, engine string) {
	location, path := engines[engine](t), filepath.Join(dir, sc.prefix+engine)
	// This brings GitHub to where it was. The database that it makes is not used again.
	w := sc.world(t, "sqlite")
	_, goOn := sc.play(w)
	var kept savedState
	w.OK(json.Unmarshal(must.Get(os.ReadFile(path+".json")), &kept))
	harness.LoadDatabase(w, path+".gz", location)
	w.Options.Database = location
	w.Restart(sc.policy)
	for table, rows := range harness.CountRows(t, location) {
		if rows < kept.Rows[table] {
			t.Errorf("%s had %d rows, and has %d", table, kept.Rows[table], rows)
		}
	}
	goOn(kept)
}

func TestVetoesGoFirstInADatabaseOfSchema8(t *testing.T) {
	t.Parallel()
	for engine, database := range engines {
		t.Run(engine, func(t *testing.T) {
			location, w := database(t), scenarios[0].world(t, "sqlite")
			s := playStory(w)
			harness.LoadDatabase(w, filepath.Join(schemasDir, "8", engine+".gz"), location)
			// The green pull request's outbox holds a reaction and then a red check.
			db := harness.OpenSQL(location)
			for _, write := range [][2]string{
				{"reaction", `{"content":"eyes"}`},
				{store.WriteCheck, fmt.Sprintf(`{"head":%q,"verdict":"red","title":"Blocked","summary":"It was rejected."}`, s.signed.View().Head)},
			} {
				must.Get(db.Exec(`INSERT INTO outbox (repository_id, number, kind, desired, priority, created_at, body) VALUES ($1, $2, $3, $4, 0, 1, $5)`,
					w.Repo.ID(), s.signed.Number(), write[0], write[0] == store.WriteCheck, write[1]))
			}
			must.Get(db.Exec(`UPDATE lanes SET due_at = 1 WHERE kind = 'outbox' AND repository_id = $1 AND number = $2`, w.Repo.ID(), s.signed.Number()))
			w.OK(db.Close())

			s.signed.ExpectCheck("success")
			w.Options.Database = location
			w.Restart(storyPolicy)
			w.ReadStore(func(tx *store.Tx) error {
				w.Equal("an unfinished check may be green", must.Get(tx.MayBeGreen(w.Repo.ID(), s.running.View().Head)), false)
				return nil
			})
			w.FailRequests("POST", "/reactions")
			w.RunUntilIdle()
			w.Equal("green", s.signed.IsGreen(), false)
			s.unread.ExpectCheck("in_progress")
			w.Equal("check runs, of which the unfinished one is updated", len(s.unread.CheckRuns()), 1)
		})
	}
}

func TestAnOldBuildThatNeverStartedJoinsTheRepositoryOfItsSeries(t *testing.T) {
	for engine, create := range engines {
		t.Run(engine, func(t *testing.T) {
			location, w := create(t), harness.New(t, harness.Manual)
			harness.LoadDatabase(w, schemasDir+"/8/takeover-"+engine+".gz", location)
			db := harness.OpenSQL(location)
			must.Get(db.Exec(`INSERT INTO ib_series (name) VALUES ('main');
				INSERT INTO ibs (series, name, release_name, arch, cause, requester, slot, created_at, skipped_at)
				VALUES ('main', 'main_2026-03-01-1100', '', '', 'schedule', '', 1, 1, 1)`))
			w.OK(db.Close())
			w.Options.Database = location
			w.Restart(harness.WithBuild(harness.TwiceDaily))
			w.OK(w.Bot.Parts().FireSchedules(w.Context()))
			w.Equal("the repository", w.ExpectBuilds("01-1100 skipped")[0].Series.Repository, "acme/widgets")
		})
	}
}

// savedSpool is in the saved configuration, and is replaced before anything is sent.
const savedSpool = "/nonexistent/spool"

// takeoverPolicy has one repository that keeps Jenkins, and one in shadow.
var takeoverPolicy = strings.NewReplacer(
	"repositories: [acme/widgets]", "repositories: {acme/widgets: {}, acme/tools: {shadow: true}}",
	"default: {stages: {build: make}}", "default: {jenkins: {directory: "+savedSpool+"}}",
).Replace(harness.Adoptable) + "pacing: {per_minute: 6000, per_hour: 100000}\n"

// playTakeover leaves adopted facts, a followed run, an unsent request to Jenkins and a comparison.
// Threads are adopted in any order, so nothing may depend on the ids of the bot's comments.
func playTakeover(w *harness.World) (savedState, func(savedState)) {
	old := harness.AsTakeover(w)
	shadowed := w.Propose(w.CreateRepo("acme/tools", false), fakegithub.NewPull{})
	shadowed.LabelAsCMSBot("core-approved")
	ready, held, running, asked := old.ReadyPull("orp"), old.OldPull("main", "src/b.cc"), old.OldPull("main", "src/c.cc"), old.OldPull("main", "src/d.cc")
	held.Write("holder", "hold")
	held.LabelAsCMSBot("core-pending hold")
	running.HandOverAsCMSBot("please test")
	running.BuildAsJenkins("amd64", "required")
	running.LabelAsCMSBot("core-pending tests-started")
	old.Adopt()
	w.Wait(harness.FollowEvery)
	asked.Write("core-signer", "please test")
	w.ReconcileOnly()

	return savedState{}, func(savedState) {
		spool := w.TempDir()
		w.Restart(strings.Replace(takeoverPolicy, savedSpool, spool, 1))
		w.RunUntilIdle()
		w.Equal("requests to Jenkins", len(must.Get(filepath.Glob(filepath.Join(spool, fmt.Sprintf("trigger-tests-*-%d.properties", asked.Number()))))), 1)
		running.ReportAsCMSBot("cms/N/amd64/unittest success")
		w.Wait(harness.SettleTime + harness.FollowEvery)
		running.ExpectLabel("tests-approved")
		held.ExpectLabel("hold")
		held.ExpectReaction(held.Say("holder", "unhold"), "+1")
		ready.Say("coordinator", "+1")
		ready.ExpectState("merged")
		w.Contains(w.Browser().Get("/api/v1/shadow").Body.String(), `"as_found":[1]`)
		w.Equal("comments in shadow", len(shadowed.Comments()), 0)
	}
}
