package soak

import (
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/e2e"
)

const (
	threadLease = 6 * time.Second
	sweepEvery  = 3 * time.Second
	// linesPerJob is how many numbered lines each job prints.
	linesPerJob = 8
)

// In configuration, a job signs its card's file again and again, so that two at once would take turns in it.
var configuration = fmt.Sprintf(`
repositories: [example/project]
pacing: {per_minute: 60000, per_hour: 1000000}
testers: [tester]
categories:
  core: {signers: [core-signer], paths: [core/]}
  kernels: {signers: [kernels-signer], paths: [kernels/]}
  docs: [docs-signer]
types: {additive: [bug-fix]}
merge: {automatic: true}
rules: {push_quiet_time: 1s}
gpus: {nvidia_h100: sm_90}
optional_tests: {gpu: [kernels/]}
pipelines:
  default:
    stages:
      unit:
        artifacts: [built.bin]
        run: &job |
          head -c %dM /dev/urandom >built.bin
          echo "job $PLEASETEST_JOB on $PLEASETEST_HEAD_SHA"
          for line in $(seq %d); do
            echo "line $line"
            [ -z "$PLEASETEST_CARDS" ] || echo "job-$PLEASETEST_JOB-process-$$" >>"$CARDS/$PLEASETEST_RUNNER-$PLEASETEST_CARDS"
            sleep 0.1
          done
          ! grep broken "core/$PLEASETEST_PULL_REQUEST.txt"
      device: {gpu: true, run: *job}
`, artifactMiB, linesPerJob)

// cluster is the servers behind their proxy, the runners, and the database.
type cluster struct {
	*e2e.World
	t        *testing.T
	database *postgres // nil for SQLite
	// servers holds nil for one that is down.
	servers []atomic.Pointer[e2e.Server]
	turn    atomic.Uint64
	proxy   *httptest.Server
	runners []*runner
	cards   string
	deaths  []death

	// changing keeps a server from starting or dying during a reload.
	changing      sync.Mutex
	configuration string
}

type runner struct {
	name, disk string
	command    e2e.Command
	process    *e2e.Process
}

func startCluster(t *testing.T, database *postgres, replicas int) *cluster {
	c := &cluster{t: t, database: database, servers: make([]atomic.Pointer[e2e.Server], replicas), cards: t.TempDir()}
	disk := smallDisk(t, serverDiskMiB())
	location := filepath.Join(disk, "pleasetest.db")
	if database != nil {
		location = database.url()
	}
	c.configuration = withDeputies(configuration)
	c.World = e2e.NewWorldOn(t, fakegithub.Options{GitDir: t.TempDir(), RateLimit: 10_000_000, ThrottleAnonymous: true}, location, c.configuration)
	c.proxy = httptest.NewServer(http.HandlerFunc(c.forward))
	t.Cleanup(c.proxy.Close)
	c.Flags["public-url"], c.Flags["poll"] = c.proxy.URL, sweepEvery.String()
	c.Flags["data-dir"] = filepath.Join(disk, "data")
	c.Flags["thread-lease"], c.Flags["job-lease"] = threadLease.String(), "10s"
	for i := range c.servers {
		c.servers[i].Store(c.Serve())
	}
	for _, name := range []string{"node-a", "node-b"} {
		disk := smallDisk(t, runnerDiskMiB)
		command := c.RunnerCommand(&e2e.Server{URL: c.proxy.URL}, name, "--work-dir="+filepath.Join(disk, "work"),
			"--slots=3", "--simulate-gpu=nvidia_h100", "--simulate-gpu=nvidia_h100", "--pass-env=CARDS")
		command.Env = append(command.Env, "CARDS="+c.cards)
		c.runners = append(c.runners, &runner{name, disk, command, e2e.StartRunner(t, command)})
	}
	return c
}

// forward gives each request to the next server, dead or alive, and tries no other.
func (c *cluster) forward(w http.ResponseWriter, r *http.Request) {
	server := c.servers[c.turn.Add(1)%uint64(len(c.servers))].Load()
	if server == nil {
		http.Error(w, "the server is down", http.StatusBadGateway)
		return
	}
	target, err := url.Parse(server.URL)
	if err != nil {
		c.t.Error(err)
		return
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ServeHTTP(w, r)
}

// killOne takes the kinds of victim in turn, so that a short soak has them all. It says which it took.
func (c *cluster) killOne(kill int, dice *rand.Rand, weather *weather) string {
	downtime, d := upTo(dice, time.Second), death{from: time.Now()}
	defer func() {
		d.until = time.Now()
		c.deaths = append(c.deaths, d)
	}()
	if kill%3 == 1 {
		r := pick(dice, c.runners...)
		d.runner = r.name
		r.process.Stop(syscall.SIGKILL)
		time.Sleep(downtime)
		r.process = e2e.Start(c.t, r.command)
		return "kills of a runner"
	}
	weather.awaitUnansweredWrite()
	if kill%6 == 2 && c.database != nil {
		c.database.crash()
		time.Sleep(downtime)
		c.database.start()
		return "kills of the database"
	}
	c.changing.Lock()
	defer c.changing.Unlock()
	slot := &c.servers[dice.IntN(len(c.servers))]
	slot.Swap(nil).Stop(syscall.SIGKILL)
	time.Sleep(downtime)
	slot.Store(c.Serve())
	return "kills of a server"
}

// wantAlive fails the test if a process has ended by itself, as killing that one would have.
func (c *cluster) wantAlive() {
	for i := range c.servers {
		c.servers[i].Load().Signal(0)
	}
	for _, r := range c.runners {
		r.process.Signal(0)
	}
}

const reloads = "reloads"

var reloadLogged = regexp.MustCompile(`reload(ed|ing) the configuration`)

// deputy signs for core until a reload removes them.
func deputy(number int) string { return fmt.Sprint("deputy-", number) }

func withDeputies(configuration string) string {
	for number := 1; number <= *pulls; number++ {
		if underminingOf(number) == removeSigner {
			configuration = strings.Replace(configuration, "[core-signer", "[core-signer, "+deputy(number)+" ", 1)
		}
	}
	return configuration
}

// reload edits the configuration, and returns once every server goes by it.
func (c *cluster) reload(old, replacement string) {
	c.changing.Lock()
	defer c.changing.Unlock()
	c.configuration = strings.Replace(c.configuration, old, replacement, 1)
	if err := os.WriteFile(c.Flags["config"], []byte(c.configuration), 0o600); err != nil {
		c.t.Error(err)
	}
	for i := range c.servers {
		server := c.servers[i].Load()
		logged := func() int { return len(reloadLogged.FindAllString(server.Stderr(), -1)) }
		before := logged()
		if err := syscall.Kill(server.PID(), syscall.SIGHUP); err != nil || !eventually(func() bool { return logged() > before }) {
			c.t.Errorf("server %d did not reload: %v", i, err)
		}
	}
}

func eventually(condition func() bool) bool {
	for deadline := time.Now().Add(*settleLimit); !condition(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
