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
