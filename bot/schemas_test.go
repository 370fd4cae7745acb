package bot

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
)

var update = flag.Bool("update", false, "save a populated database of the newest schema")

const (
	schemasDir = "testdata/schemas"
	regenerate = "go test ./bot -run TestSavedSchemas -update"

	storyPolicy = manual + `
gpus: {nvidia_h100: sm_90}
hold_managers: [acme/admins]
pacing: {per_minute: 6000, per_hour: 100000}
integration_builds:
  - {repository: acme/widgets, branch: main, schedule: "0 3 * * *", open_issue: true}
`
)

// keepsake is what the world outside a saved database had of it. Its secrets open nothing else.
type keepsake struct {
	Rows                     map[string]int
	RunnerToken, AdminToken  string
	CookieName, CookieSecret string
	Lease                    protocol.Lease
}

// telling makes a database to save. Saved ones are tried against a GitHub that has
// seen it, so add to the end of its play, and change nothing before that.
type telling struct {
	// prefix starts the names of its files.
	prefix string
	policy string
	// play also returns what takes up the work that it has left.
	play func(*world) (keepsake, func(keepsake))
}

var tellings = []telling{
	{"", storyPolicy, func(w *world) (keepsake, func(keepsake)) {
		s := w.playStory()
		return s.keepsake, func(kept keepsake) {
			s.keepsake = kept
			w.expectStoryGoesOn(s)
		}
	}},
	{"takeover-", takeoverPolicy, (*world).playTakeover},
}

// story leaves work at every stage.
type story struct {
	keepsake
	signed, held, triaged, running, queued, owing, unread, hidden thread
	owedReaction                                                  int64
}

func (w *world) playStory() (s story) {
	s.RunnerToken = must(w.bot.queue.CreateToken(w.Context(), queue.TokenSpec{Name: "node"}))
	s.AdminToken = must(w.bot.queue.CreateToken(w.Context(), queue.TokenSpec{Name: "operator", Role: queue.RoleAdmin}))
	w.runner = protocol.NewClient(publicURL, s.RunnerToken, w)
	w.github.AddUser("contributor")
	w.github.AddTeamMember("acme", "admins", "team-member")
	private := w.createRepo("acme/tools", true)
	private.SetCollaborator("core-signer", fakegithub.Read)

	w.buildWith("sort", "")
	w.passSlots(time.Minute)
	w.pushTo(w.repo)
	w.breakBaseline()
	must(w.runner.Claim(w.Context(), protocol.Claim{Runner: "spare", Session: "spare", Key: "spare", CPUSlotFree: true}))
	s.signed = w.openTested()
	s.signed.say("core-signer", "+1")
	s.held = w.openTested()
	s.held.say("core-signer", "+1")
	s.held.say("team-member", "hold")
	s.triaged = w.openStarted()
	w.failSort()
	s.hidden = w.propose(private, fakegithub.NewPull{})
	s.hidden.say("core-signer", "please test")
	w.failAll(func(what string) string { return "secret-" + what })
	s.running = w.openStarted()
	s.Lease = w.takeJob().Lease
	s.queued = w.openPull()
	s.queued.say("core-signer", fmt.Sprintf("please test with #%d", s.held.Number()))
	cookie := w.signIn("core-signer").jar.Cookies(must(url.Parse(publicURL)))[0]
	s.CookieName, s.CookieSecret = cookie.Name, cookie.Value
	w.ok(w.bot.store.Write(w.Context(), func(tx *store.Tx) error {
		return errors.Join(w.bot.queue.Pause(tx, "nvidia_h100", "a new driver", "operator"), w.bot.queue.Drain(tx, "spare", "new fans"))
	}))
	s.owing, s.unread = w.openPull(), w.openPull()
	s.owedReaction = s.owing.write("core-signer", "hold")
	w.reconcileOnly()
	s.unread.write("core-signer", "+1")
	w.deliver()
	return s
}

// expectStoryGoesOn takes up each piece of work where the story left it.
func (w *world) expectStoryGoesOn(s story) {
	w.runner = protocol.NewClient(publicURL, s.RunnerToken, w)
	w.settle()
	s.owing.only("hold")
	s.owing.expectReaction(s.owedReaction, "+1")
	s.unread.expectLabels("core-approved fully-signed tests-pending")
	w.finish(&protocol.Assignment{Lease: s.Lease}, "")
	w.endJob("")
	w.equal("another job", w.takeJob() != nil, false)
	w.settle()
	w.contains(strings.Join(s.running.View().Labels, " "), "tests-approved")
	w.contains(strings.Join(s.queued.View().Labels, " "), "tests-approved")
	w.contains(s.held.status(), "On hold")
	s.held.say("team-member", "unhold")
	s.held.expectLabels("core-approved fully-signed tests-approved")
	s.signed.say("core-signer", "merge")
	s.signed.expectState("merged")
	s.triaged.say("core-signer", "please test")
	w.failSort()
	results := s.triaged.botComments("result")
	w.equal("results", len(results), 2)
	w.contains(results[1].Body, "1 also in the IB")
	w.expectOwnIssues("open")
	w.pushTo(w.repo)
	w.buildWith("sort", "")
	w.expectOwnIssues("closed")
	for _, pull := range []thread{s.signed, s.held, s.triaged, s.running, s.queued, s.owing, s.unread, s.hidden} {
		pull.only("welcome")
		pull.status()
	}

	admin, reader := w.browser(), w.browser()
	admin.header.Set("Authorization", "Bearer "+s.AdminToken)
	reader.header.Set("Cookie", s.CookieName+"="+s.CookieSecret)
	w.contains(admin.get("/api/v1/flavours").Body.String(), "a new driver")
	w.contains(admin.get("/runs/5").Body.String(), "sorted")
	w.contains(reader.get("/runs/6").Body.String(), "secret-headline")
	w.equal("a stranger's status", w.browser().get("/runs/6").Code, http.StatusNotFound)
	for _, page := range []string{"/", "/runs", "/queue", "/ibs", "/jobs/2", "/threads/acme/tools/1"} {
		w.equal(page, admin.get(page).Code, http.StatusOK)
	}
}

// migrationSums has a line for each migration, in order.
func migrationSums() (sums []string) {
	for _, path := range must(filepath.Glob("../internal/server/store/migrations/*.sql")) {
		text := strings.ReplaceAll(string(must(os.ReadFile(path))), "\r\n", "\n")
		sums = append(sums, fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(text)), filepath.Base(path)))
	}
	return sums
}

var engines = map[string]func(testing.TB) string{"sqlite": storetest.SQLite, "postgres": storetest.Postgres}

func (tl telling) world(t *testing.T, engine string) *world {
	database := engines[engine](t)
	return newWorld(t, tl.policy, withSignIn, paced, func(w *world) { w.options.Database = database })
}

func saveSchema(t *testing.T, dir string, sums []string) {
	if _, err := os.Stat(filepath.Join(dir, "released")); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("%s is released: undo the change, and add a migration", dir)
	}
	storetest.Postgres(t) // without it, save neither
	if err := os.MkdirAll(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	saved := t.Run("update", func(t *testing.T) {
		for engine := range engines {
			for _, tl := range tellings {
				t.Run(tl.prefix+engine, func(t *testing.T) { tl.save(t, dir, engine) })
			}
		}
	})
	if !saved {
		t.FailNow()
	}
	if err := os.WriteFile(filepath.Join(dir, "migrations.sha256"), []byte(strings.Join(sums, "")), 0o644); err != nil {
		t.Fatal(err)
	}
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
	for _, entry := range must(os.ReadDir(schemasDir)) {
		dir, version := filepath.Join(schemasDir, entry.Name()), must(strconv.Atoi(entry.Name()))
		if saved := must(os.ReadFile(filepath.Join(dir, "migrations.sha256"))); version > len(sums) ||
			strings.ReplaceAll(string(saved), "\r\n", "\n") != strings.Join(sums[:version], "") {
			t.Fatalf("a migration of schema %d was edited. If that is released, add a new one instead; if not, run `%s`", version, regenerate)
		}
		for engine := range engines {
			for _, tl := range tellings {
				t.Run(entry.Name()+"/"+tl.prefix+engine, func(t *testing.T) { tl.try(t, dir, engine) })
			}
		}
	}
}

func (tl telling) save(t *testing.T, dir, engine string) {
	w, path := tl.world(t, engine), filepath.Join(dir, tl.prefix+engine)
	kept, _ := tl.play(w)
	w.ok(w.bot.Close())
	// Loaded elsewhere, it must not pass for a restored one.
	db := openSQL(w.options.Database)
	must(db.Exec(`DELETE FROM restore_check`))
	w.ok(db.Close())
	kept.Rows = countRows(t, w.options.Database)
	saveDatabase(w, path+".gz")
	w.ok(os.WriteFile(path+".json", append(must(json.MarshalIndent(kept, "", "  ")), '\n'), 0o644))
	w.bot = must(New(w.Context(), w.options))
}

func (tl telling) try(t *testing.T, dir, engine string) {
	location, path := engines[engine](t), filepath.Join(dir, tl.prefix+engine)
	// This brings GitHub to where it was. The database that it makes is not used again.
	w := tl.world(t, "sqlite")
	_, goOn := tl.play(w)
	var kept keepsake
	w.ok(json.Unmarshal(must(os.ReadFile(path+".json")), &kept))
	loadDatabase(w, path+".gz", location)
	w.options.Database = location
	w.restart(tl.policy)
	for table, rows := range countRows(t, location) {
		if rows < kept.Rows[table] {
			t.Errorf("%s had %d rows, and has %d", table, kept.Rows[table], rows)
		}
	}
	goOn(kept)
}
