package e2e

import (
	"database/sql"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/pleasetest/pleasetest/internal/fakegithub"
	"github.com/pleasetest/pleasetest/internal/store"
	"github.com/pleasetest/pleasetest/internal/store/storetest"
	"github.com/pleasetest/pleasetest/internal/wording"
)

func countComments(thread *fakegithub.Thread, kind string) int {
	return len(slices.DeleteFunc(thread.Comments(), func(c fakegithub.Comment) bool { return wording.KindOf(c.Body) != kind }))
}

// alter changes a database behind the program's back.
func alter(t *testing.T, database, statement string) {
	t.Helper()
	driver := "pgx"
	if store.IsFile(database) {
		driver, database = "sqlite", database+"?_pragma=busy_timeout(10000)"
	}
	db, err := sql.Open(driver, database)
	must(t, err)
	defer db.Close()
	_, err = db.Exec(statement)
	must(t, err)
}

// restart starts a server where a stopped one was.
func (w *World) restart(stopped *Server) *Server {
	w.Flags["listen"] = strings.TrimPrefix(stopped.URL, "http://")
	return w.Serve()
}

func TestAfterDowntimeTheServerAsksForWhatItMissed(t *testing.T) {
	w := newSQLiteWorld(t)
	server := w.Serve()
	lost := make(chan string, 100)
	w.GitHub.DeliverTo(server.URL+"/webhook", func(d fakegithub.Delivery, _ error) { lost <- d.Action })
	pull := w.OpenPull("contributor", aChange)
	hold, err := pull.Comment("core-signer", "hold")
	must(t, err)
	w.AwaitLabel(pull, "hold")
	w.AwaitComment(pull, "status")
	server.Stop(syscall.SIGTERM)

	// A sweep cannot find a deletion.
	must(t, pull.DeleteComment("core-signer", hold))
	Await(t, "the delivery to fail", func() bool { return len(lost) > 0 && <-lost == "deleted" })
	w.restart(server).AwaitOutput("asked GitHub to send failed deliveries again")
	Await(t, "the hold to go", func() bool { return !slices.Contains(pull.View().Labels, "hold") })
}

func TestAnOperatorFindsAndRetriesAParkedThread(t *testing.T) {
	w := newSQLiteWorld(t)
	database := w.Flags["database"]
	server := w.Serve()
	w.GitHub.DeliverTo(server.URL+"/webhook", nil)
	pull := w.OpenPull("contributor", aChange)
	w.AwaitComment(pull, "status")
	// This is a thread whose letter has failed for a long time.
	alter(t, database, `BEGIN IMMEDIATE;
		INSERT INTO inbox (repository_id, number, kind, received_at, due_at, body) SELECT repository_id, number, 'poison', 1, 1, x'' FROM threads;
		UPDATE lanes SET due_at = 1, failures = 20, failing_since = 1, expires_at = 0, epoch = epoch + 1 WHERE kind = 'inbox' AND number = 1; COMMIT`)
	server.AwaitOutput(`parked a thread that always fails.*example/project`)
	_, err := pull.Comment("core-signer", "hold")
	must(t, err)
	wantText(t, Run(t, "parked", "list", "--database", database).Stdout(), "example/project#1", "inbox", "poison")
	doctor := w.ServeCommand()
	doctor.Args[0] = "doctor"
	Start(t, doctor).AwaitOutput(`FAULT +parked +example/project#1`)

	alter(t, database, `DELETE FROM inbox WHERE kind = 'poison'`)
	wantText(t, Run(t, "parked", "retry", "example/project#2", "--database", database).Stderr(), "is not parked")
	want(t, "the retry", Run(t, "parked", "retry", "example/project#1", "--database", database).Wait(), 0)
	w.AwaitLabel(pull, "hold")
	server.AwaitOutput("a parked thread works again")
	want(t, "the list", Run(t, "parked", "list", "--json", "--database", database).Stdout(), "[]\n")
}

func TestARestoredBackupCatchesUp(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	database, backup, gate := filepath.Join(dir, "live", "pleasetest.db"), filepath.Join(dir, "copy #1?.db"), filepath.Join(dir, "gate")
	must(t, os.Mkdir(filepath.Dir(database), 0o700))
	w := NewWorld(t, database, strings.Replace(configuration, "test -f README", "until test -f "+gate+"; do sleep 0.1; done", 1))
	w.Flags["job-lease"], w.Flags["thread-lease"] = "6s", "3s"
	server := w.Serve()
	w.GitHub.DeliverTo(server.URL+"/webhook", nil)
	runner := w.Runner(server, "cpu", "--slots", "1")
	signed, held, tested, pushed := w.OpenPull("contributor", aChange), w.OpenPull("contributor", map[string]string{"b": "b"}),
		w.OpenPull("contributor", map[string]string{"c": "c"}), w.OpenPull("contributor", map[string]string{"d": "d"})
	w.Ask(signed, "core-signer", "+1")
	for _, pull := range []*fakegithub.Thread{held, tested, pushed} {
		w.AwaitComment(pull, "status")
	}
	want(t, "the backup", Run(t, "backup", backup, "--database", database).Wait(), 0)

	// All this is answered, but is not in the copy.
	w.Ask(held, "core-signer", "hold")
	w.AwaitComment(held, "hold")
	w.Ask(pushed, "core-signer", "+1")
	w.AwaitLabel(pushed, "core-approved")
	_, err := pushed.Push(fakegithub.Change{Files: map[string]string{"d": "unsigned"}})
	must(t, err)
	w.AwaitLabel(pushed, "core-pending")
	w.Ask(tested, "core-signer", "please test")
	runner.AwaitOutput("job started")
	server.Stop(syscall.SIGKILL)

	must(t, os.Rename(filepath.Dir(database), filepath.Join(dir, "damaged")))
	must(t, os.Mkdir(filepath.Dir(database), 0o700))
	must(t, os.Rename(backup, database))
	server = w.restart(server)
	runner.AwaitOutput(`(?s)job dropped.*job started`)
	must(t, os.WriteFile(gate, nil, 0o600))
	w.AwaitLabel(tested, "tests-approved")
	status, _ := server.Get("/runs/1")
	want(t, "a link to the lost run", status, http.StatusNotFound)
	Await(t, "the hold to be answered a second time", func() bool { return countComments(held, "hold") == 2 })
	for pull, label := range map[*fakegithub.Thread]string{signed: "core-approved", held: "hold", pushed: "core-pending"} {
		w.Ask(pull, "core-signer", "urgent")
		w.AwaitLabel(pull, "urgent")
		wantText(t, strings.Join(pull.View().Labels, " "), label)
		want(t, "status comments", countComments(pull, "status"), 1)
	}
}

func TestEveryCommandRefusesANewerDatabase(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, database string) {
		w := NewWorld(t, database, configuration)
		w.Token("first")
		alter(t, database, `INSERT INTO schema_versions (version_id, is_applied) SELECT MAX(version_id) + 1, TRUE FROM schema_versions`)
		commands := []Command{w.ServeCommand(), w.ServeCommand()}
		commands[1].Args[0] = "doctor"
		lines := []string{"token create x", "token list", "status example/project#1", "run list", "logs 1", "ib list", "flavour list", "runner list", "parked list"}
		if store.IsFile(database) {
			lines = append(lines, "backup copy.db")
		}
		for _, line := range lines {
			commands = append(commands, Command{Args: append(strings.Fields(line), "--database", database)})
		}
		for _, command := range commands {
			p := Start(t, command)
			want(t, p.String(), p.Wait(), 1)
			wantText(t, p.Stdout()+p.Stderr(), "a newer pleasetest has written it")
		}
	})
}
