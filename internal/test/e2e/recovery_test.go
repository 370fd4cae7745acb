package e2e

import (
	"database/sql"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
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
	must.OK(t, err)
	defer db.Close()
	_, err = db.Exec(statement)
	must.OK(t, err)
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
	hold := must.Get(pull.Comment("core-signer", "hold"))
	w.AwaitLabel(pull, "hold")
	w.AwaitComment(pull, "status")
	server.Stop(syscall.SIGTERM)

	// A sweep cannot find a deletion.
	must.OK(t, pull.DeleteComment("core-signer", hold))
	must.Eventually(t, "the delivery to fail", func() bool { return len(lost) > 0 && <-lost == "deleted" })
	w.restart(server).AwaitOutput("asked GitHub to send failed deliveries again")
	must.Eventually(t, "the hold to go", func() bool { return !slices.Contains(pull.View().Labels, "hold") })
}

func TestAnOperatorFindsAndRetriesAParkedThread(t *testing.T) {
	w := newSQLiteWorld(t)
	database := w.Flags["database"]
	server := w.Serve()
	w.GitHub.DeliverTo(server.URL+"/webhook", nil)
	pull := w.OpenPull("contributor", aChange)
	w.AwaitComment(pull, "status")
	// This is a thread whose message has failed for a long time.
	alter(t, database, `BEGIN IMMEDIATE;
		INSERT INTO inbox (repository_id, number, kind, received_at, due_at, body) SELECT repository_id, number, 'poison', 1, 1, x'' FROM threads;
		UPDATE lanes SET due_at = 1, failures = 20, failing_since = 1, expires_at = 0, epoch = epoch + 1 WHERE kind = 'inbox' AND number = 1; COMMIT`)
	server.AwaitOutput(`parked a thread that always fails.*example/project`)
	must.Get(pull.Comment("core-signer", "hold"))
	must.Contain(t, Run(t, "parked", "list", "--database", database).Stdout(), "example/project#1", "inbox", "poison")
	doctor := w.ServeCommand()
	doctor.Args[0] = "doctor"
	Start(t, doctor).AwaitOutput(`FAULT +parked +example/project#1`)

	alter(t, database, `DELETE FROM inbox WHERE kind = 'poison'`)
	must.Contain(t, Run(t, "parked", "retry", "example/project#2", "--database", database).Stderr(), "is not parked")
	want(t, "the retry", Run(t, "parked", "retry", "example/project#1", "--database", database).Wait(), 0)
	w.AwaitLabel(pull, "hold")
	server.AwaitOutput("a parked thread works again")
	want(t, "the list", Run(t, "parked", "list", "--json", "--database", database).Stdout(), "[]\n")
}

func TestARestoredBackupCatchesUp(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	database, backup, gate := filepath.Join(dir, "live", "pleasetest.db"), filepath.Join(dir, "copy #1?.db"), filepath.Join(dir, "gate")
	must.OK(t, os.Mkdir(filepath.Dir(database), 0o700))
	w := NewWorld(t, database, strings.Replace(configuration, "test -f README", "until test -f "+gate+"; do sleep 0.1; done", 1))
	w.Flags["job-lease"], w.Flags["thread-lease"] = "6s", "3s"
	server := w.Serve()
	w.GitHub.DeliverTo(server.URL+"/webhook", nil)
	command := w.RunnerCommand(server, "cpu", "--slots", "1")
	runner := StartRunner(t, command)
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
	must.Get(pushed.Push(fakegithub.Change{Files: map[string]string{"d": "unsigned"}}))
	w.AwaitLabel(pushed, "core-pending")
	w.Ask(tested, "core-signer", "please test")
	runner.AwaitOutput("job started")
	server.Stop(syscall.SIGKILL)

	must.OK(t, os.Rename(filepath.Dir(database), filepath.Join(dir, "damaged")))
	must.OK(t, os.Mkdir(filepath.Dir(database), 0o700))
	must.OK(t, os.Rename(backup, database))
	server = w.restart(server)
	// The record went with the directory, so it is not known which tokens were revoked.
	want(t, "the runner", runner.Wait(), 1)
	must.Contain(t, runner.Stderr(), "pleasetest token confirm")
	want(t, "the confirmation", Run(t, "token", "confirm", "cpu", "--database", database).Wait(), 0)
	StartRunner(t, command)
	w.Ask(tested, "core-signer", "please test")
	must.OK(t, os.WriteFile(gate, nil, 0o600))
	w.AwaitLabel(tested, "tests-approved")
	status, _ := server.Get("/runs/1")
	want(t, "a link to the lost run", status, http.StatusNotFound)
	for pull, label := range map[*fakegithub.Thread]string{signed: "core-approved", held: "hold", pushed: "core-pending"} {
		w.Ask(pull, "core-signer", "urgent")
		w.AwaitLabel(pull, "urgent")
		must.Contain(t, strings.Join(pull.View().Labels, " "), label)
		want(t, "status comments", countComments(pull, "status"), 1)
	}
}

// copyDatabase copies it as an operator would. The function that it returns puts the copy in its place.
func copyDatabase(t *testing.T, database string) (putBack func()) {
	t.Helper()
	backup := filepath.Join(t.TempDir(), "backup")
	if store.IsFile(database) {
		want(t, "the backup", Run(t, "backup", backup, "--database", database).Wait(), 0)
		return func() {
			for _, suffix := range []string{"", "-wal", "-shm"} {
				must.OK(t, os.RemoveAll(database+suffix))
			}
			must.OK(t, exec.Command("cp", backup, database).Run())
		}
	}
	address := must.Get(url.Parse(database))
	query := address.Query()
	schema := query.Get("search_path")
	query.Del("search_path")
	address.RawQuery = query.Encode()
	must.OK(t, exec.Command("pg_dump", "--clean", "--schema", schema, "--file", backup, address.String()).Run())
	return func() {
		must.OK(t, exec.Command("psql", "-v", "ON_ERROR_STOP=1", "--file", backup, address.String()).Run())
	}
}

func TestARestoreBringsBackNothingThatWasRevoked(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, database string) {
		w := NewWorld(t, database, configuration)
		server := w.Serve()
		local := func(args ...string) *Process { return Run(t, append(args, "--database", database)...) }
		useToken := func(token string) *Process {
			p := Start(t, Command{Args: []string{"runner", "list", "--server", server.URL}, Env: []string{"PLEASETEST_ADMIN_TOKEN=" + token}})
			p.Wait()
			return p
		}
		kept, leaked, spare := w.Token("kept", "--admin"), w.Token("leaked", "--admin"), w.RunnerCommand(server, "spare")
		StartRunner(t, spare).Stop(syscall.SIGTERM)
		putBack := copyDatabase(t, database)
		want(t, "the revocation", local("token", "revoke", "leaked").Wait(), 0)
		want(t, "the drain", local("runner", "drain", "spare", "--reason", "new fans").Wait(), 0)
		server.Stop(syscall.SIGKILL)

		server = w.restart(server)
		want(t, "a token after a crash", useToken(kept).Wait(), 0)
		want(t, "an alarm after a crash", strings.Contains(server.Stderr(), "restored"), false)
		server.Stop(syscall.SIGTERM)

		putBack()
		server = w.restart(server)
		must.Contain(t, useToken(leaked).Stderr(), "this needs an admin's token")
		must.Contain(t, server.Stderr(), "the database was restored")
		if store.IsFile(database) {
			want(t, "a token that the record vouches for", useToken(kept).Wait(), 0)
			want(t, "the admin's word", local("restored").Wait(), 0)
		} else {
			must.Contain(t, server.Stderr(), "pleasetest token confirm")
		}
		must.Contain(t, useToken(kept).Stderr(), "pleasetest token confirm")
		must.Contain(t, local("token", "list").Stdout(), "unconfirmed")
		doctor := w.ServeCommand()
		doctor.Args[0] = "doctor"
		Start(t, doctor).AwaitOutput(`FAULT +restore .*kept, spare`)

		must.Contain(t, local("token", "confirm").Stderr(), "--all")
		must.Contain(t, local("token", "confirm", "kept", "leaked").Stderr(), "nothing was confirmed")
		must.Contain(t, local("token", "confirm", "--all").Stderr(), "Confirmed kept, spare.")
		must.Contain(t, useToken(kept).Stdout(), "new fans")
		want(t, "the revoked token", useToken(leaked).Wait(), 1)
		StartRunner(t, spare)
	})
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
			must.Contain(t, p.Stdout()+p.Stderr(), "a newer pleasetest has written it")
		}
	})
}
