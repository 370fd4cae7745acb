package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// diskHead is a configuration up to its stages.
const diskHead = `
repositories: [example/project]
pacing: {per_minute: 60000, per_hour: 1000000}
categories:
  core: {signers: [core-signer], paths: ["**"]}
pipelines:
  default:
    stages:`

// shortLease spares a wait: a turn that a full disk cuts short cannot give its thread back.
const shortLease = "3s"

// smallDisk mounts a file system of a few megabytes until the test ends.
func smallDisk(t *testing.T, size string) string {
	t.Helper()
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size="+size); err != nil {
		t.Skipf("needs the right to mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { must.OK(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return dir
}

func fill(t *testing.T, disk string) (makeRoom func()) {
	t.Helper()
	ballast := filepath.Join(disk, "ballast")
	if err := os.WriteFile(ballast, make([]byte, 17<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	return func() { must.OK(t, os.Remove(ballast)) }
}

// serveFrom starts a runner, and a server that has one stage and keeps its database and its files on a disk.
func serveFrom(t *testing.T, disk, stage string) (*World, *Server) {
	t.Helper()
	w := NewWorld(t, filepath.Join(disk, "pleasetest.db"), diskHead+"\n      "+stage+"\n")
	w.Flags["data-dir"], w.Flags["thread-lease"] = filepath.Join(disk, "data"), shortLease
	server := w.Serve()
	w.GitHub.DeliverTo(server.URL+"/webhook", nil)
	w.Runner(server, "cpu")
	return w, server
}

func TestAFullDiskRefusesDeliveriesAndDamagesNothing(t *testing.T) {
	t.Parallel()
	disk := smallDisk(t, "16m")
	database := filepath.Join(disk, "pleasetest.db")
	w := NewWorld(t, database, configuration)
	w.Flags["thread-lease"] = shortLease
	server := w.Serve()
	stopDelivering := w.GitHub.DeliverTo(server.URL+"/webhook", nil)
	pull := w.OpenPull("contributor", aChange)
	w.AwaitComment(pull, "status")
	stopDelivering()

	makeRoom := fill(t, disk)
	var refused []fakegithub.Delivery
	var commands []int64
	// SQLite's log may still have room for some.
	for len(refused) < 3 && len(commands) < 500 {
		id := must.Get(pull.Comment("core-signer", "urgent\n\n"+strings.Repeat("Why. ", 4000)))
		commands = append(commands, id)
		for _, delivery := range w.GitHub.TakeDeliveries() {
			if err := delivery.Send(t.Context(), server.URL+"/webhook"); err != nil {
				must.Contain(t, err.Error(), "503", "could not be stored")
				refused = append(refused, delivery)
			}
		}
	}
	_, metrics := server.Get("/metrics")
	must.Contain(t, metrics, fmt.Sprintf("pleasetest_deliveries_total{outcome=\"failed\"} %d\n", max(len(refused), 1)))
	must.Contain(t, server.Stderr(), "disk is full")
	status, _ := server.Get("/threads/" + Repository + "/1")
	want(t, "a page on a full disk", status, http.StatusOK)
	failed := Run(t, "backup", filepath.Join(disk, "copy.db"), "--database", database)
	want(t, "a backup to a full disk", failed.Wait(), 1)
	left := must.Get(os.ReadDir(disk))
	want(t, "the ballast, the three files of the database and its record", len(left), 5)

	makeRoom()
	for _, delivery := range refused {
		must.OK(t, delivery.Send(t.Context(), server.URL+"/webhook"))
	}
	must.Eventually(t, "a reaction to every command", func() bool {
		return !slices.ContainsFunc(pull.Comments(), func(c fakegithub.Comment) bool {
			return slices.Contains(commands, c.ID) && len(c.Reactions) != 1
		})
	})
	want(t, "welcomes", countComments(pull, "welcome"), 1)
	want(t, "a backup, which checks every page", Run(t, "backup", filepath.Join(t.TempDir(), "copy.db"), "--database", database).Wait(), 0)
}

func TestLogsAndArtifactsWaitForRoomInTheDataDirectory(t *testing.T) {
	t.Parallel()
	disk, database := smallDisk(t, "16m"), filepath.Join(t.TempDir(), "pleasetest.db")
	w := NewWorld(t, database, diskHead+`
      build: {run: seq 50000 | tee numbers, artifacts: [numbers]}
      check: {needs: build, run: seq 50000 | cmp - numbers}
`)
	w.Flags["data-dir"] = disk
	makeRoom := fill(t, disk)
	server := w.Serve()
	w.GitHub.DeliverTo(server.URL+"/webhook", nil)
	runner := w.Runner(server, "cpu")
	pull := w.OpenPull("contributor", aChange)
	want(t, "the request", w.Ask(pull, "core-signer", "please test"), "+1")
	runner.AwaitOutput("sending the log failed; retrying")
	runner.AwaitOutput("artifacts failed; retrying")
	server.AwaitOutput("no space left on device")

	makeRoom()
	w.AwaitLabel(pull, "tests-approved")
	var numbers strings.Builder
	for n := range 50000 {
		fmt.Fprintln(&numbers, n+1)
	}
	log := must.Get(os.ReadFile(filepath.Join(disk, "logs", "0", "1.log")))
	want(t, "copies of the output in the log", strings.Count(string(log), numbers.String()), 1)
}

func TestADiskThatIsFilledToTheLastByteIsCleared(t *testing.T) {
	t.Parallel()
	disk := smallDisk(t, "16m")
	w, server := serveFrom(t, disk, `build: {run: head -c 5M /dev/urandom > out, artifacts: [out]}`)
	pull := w.OpenPull("contributor", aChange)
	want(t, "the request", w.Ask(pull, "core-signer", "please test"), "+1")
	w.AwaitLabel(pull, "tests-approved")

	// A server that ran on could evict while the disk is being filled, and the ballast would take that room too.
	server.Signal(syscall.SIGSTOP)
	must.OK(t, unix.Waitid(unix.P_PID, server.PID(), &unix.Siginfo{}, unix.WSTOPPED, nil))
	fill(t, disk)
	server.Signal(syscall.SIGCONT)
	server.AwaitOutput("files evicted to make room")
	want(t, "a command", w.Ask(pull, "core-signer", "hold"), "+1")
}

func TestArtifactsNeverFillTheServersDisk(t *testing.T) {
	t.Parallel()
	disk := smallDisk(t, "40m")
	w, server := serveFrom(t, disk, `build: {run: head -c "$(cat size)" /dev/urandom > out, artifacts: [out]}`)
	test := func(size string) string {
		pull := w.OpenPull("contributor", map[string]string{"size": size})
		want(t, "the request", w.Ask(pull, "core-signer", "please test"), "+1")
		return w.AwaitComment(pull, "result")
	}
	for _, size := range []string{"9M", "9M", "20M"} {
		must.Contain(t, test(size), "passed")
	}
	status, body := server.Get("/api/v1/jobs/1/artifacts")
	want(t, "an evicted download", status, http.StatusGone)
	_, page := server.Get("/jobs/1")
	must.Contain(t, body, "evicted")
	must.Contain(t, page, "evicted to make room")

	must.Contain(t, test("50M"), "the server has no room")
	_, job := server.Get("/api/v1/jobs/4")
	must.Contain(t, job, "infrastructure_error")
	want(t, "attempts of the refused job", strings.Count(job, `"environment"`), 1)
	status, _ = server.Get("/api/v1/jobs/3/log")
	want(t, "an earlier log", status, http.StatusOK)
	_, metrics := server.Get("/metrics")
	must.Contain(t, metrics, `pleasetest_storage_refused_total{kind="artifacts"} 1`, "pleasetest_storage_reserve_bytes 1.048576e+07")
	doctor := w.ServeCommand()
	doctor.Args[0] = "doctor"
	findings := Start(t, doctor)
	findings.Wait()
	must.Contain(t, findings.Stdout(), "with a reserve of 10 MiB", "an upload was refused", "files were evicted")
}
