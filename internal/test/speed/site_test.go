package speed

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/e2e"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// people keeps pacing on, since its book-keeping costs time, but out of reach.
const people = `
repositories: [example/project]
pacing: {per_minute: 60000, per_hour: 1000000}
categories:
  core: {signers: [signer], paths: ["**"]}
`

const twoStages = people + `
pipelines:
  default:
    stages:
      build: make
      test: {needs: build, run: make test}
`

func onEachDatabase(b *testing.B, benchmark func(b *testing.B, create func(testing.TB) string)) {
	b.Run("sqlite", func(b *testing.B) { benchmark(b, storetest.SQLite) })
	b.Run("postgres", func(b *testing.B) { benchmark(b, storetest.Postgres) })
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// site is a server process, its GitHub, and a handle of the benchmark's own on its database.
type site struct {
	*e2e.World
	b      *testing.B
	server *e2e.Server
	store  *store.Store
	runner *protocol.Client
	// delivered counts the webhooks sent.
	delivered int
	// skipped is how many minutes GitHub's clock has been put forward.
	skipped atomic.Int64
}

func newSite(b *testing.B, database, configuration string) *site {
	if runtime.GOOS != "linux" {
		b.Skip("needs Linux, to read another process's CPU time and memory")
	}
	s := &site{b: b}
	now := func() time.Time { return time.Now().Add(time.Duration(s.skipped.Load()) * time.Minute) }
	s.World = e2e.NewWorldOn(b, fakegithub.Options{RateLimit: 1_000_000, Now: now}, database, configuration)
	s.GitHub.AddUser("signer")
	s.Flags["public-url"] = "https://ci.example.org"
	s.server = s.Serve()
	s.store = storetest.Open(b, database, nil)
	s.runner = protocol.NewClient(s.server.URL, s.Token("fleet"), &http.Transport{MaxIdleConnsPerHost: 2000})
	s.settle()
	return s
}

func (s *site) deliver(deliveries []fakegithub.Delivery) {
	for _, delivery := range deliveries {
		check(delivery.Send(s.b.Context(), s.server.URL+"/webhook"))
		s.delivered++
	}
}

// settle delivers webhooks, echoes included, until the server has nothing to read or write.
func (s *site) settle() {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(4 * time.Millisecond) {
		// In this order: a write has queued its echo by the time it leaves the outbox.
		backlog := s.backlog()
		deliveries := s.GitHub.TakeDeliveries()
		if backlog+len(deliveries) == 0 {
			return
		}
		s.deliver(deliveries)
	}
	s.b.Fatal("the server never comes to rest")
}

func (s *site) backlog() (items int) {
	check(s.store.Read(s.b.Context(), func(tx *store.Tx) error {
		items = must.Get(tx.Backlog(store.InboxLane)).Items + must.Get(tx.Backlog(store.OutboxLane)).Items
		return nil
	}))
	return items
}

func aChange() fakegithub.Change {
	name := rand.Text()
	return fakegithub.Change{Files: map[string]string{"src/" + name + ".h": "int f();\n", "src/" + name + ".cc": "int f() { return 1; }\n"}}
}

func (s *site) openPull() *fakegithub.Thread { return s.OpenPull("contributor", aChange().Files) }

// claim returns nil if no job came within the wait.
func (s *site) claim(runner string, wait time.Duration) (*protocol.Assignment, error) {
	return s.runner.Claim(s.b.Context(), protocol.Claim{
		Runner: runner, Session: runner, Key: rand.Text(), CPUSlotFree: true, Wait: protocol.Duration(wait),
	})
}

func (s *site) takeJob(runner string) *protocol.Assignment {
	job := must.Get(s.claim(runner, 0))
	if job == nil {
		s.b.Fatal("no job waits")
	}
	return job
}

func (s *site) pass(job *protocol.Assignment) {
	check(s.runner.Finish(s.b.Context(), job.Lease, protocol.Result{Outcome: protocol.OutcomePassed, ExitCode: new(0)}))
}

// cpu is the user and system time of all the server's threads so far.
func (s *site) cpu() time.Duration {
	var used unix.Timespec
	// The id is the one that clock_getcpuclockid(3) gives.
	check(unix.ClockGettime(int32(^s.server.PID()<<3|2), &used))
	return time.Duration(used.Nano())
}

// reportMemory reports the most that the server has ever had resident.
func (s *site) reportMemory() {
	status := must.Get(os.ReadFile(fmt.Sprintf("/proc/%d/status", s.server.PID())))
	kibibytes := must.Get(strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1])))
	s.b.ReportMetric(float64(kibibytes)*1024/1e6, "peak-MB")
}

// report replaces the time of a whole round, which says nothing, with a figure in milliseconds.
func report(b *testing.B, d time.Duration, unit string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(d.Seconds()*1000, unit)
}

// percentile is by nearest rank.
func percentile(samples []time.Duration, percent int) time.Duration {
	return slices.Sorted(slices.Values(samples))[(len(samples)*percent+99)/100-1]
}
