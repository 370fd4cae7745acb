package speed

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/thread/listing"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/test/e2e"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/labels"
)

const (
	jobsPerPull    = 10
	pullsPerRunner = 10
	// mostClaims bounds -benchtime.
	mostClaims = 100
)

var pages = map[string]string{
	"pulls": "/", "signer": "/?signer=signer", "queue": "/queue", "runs": "/runs", "run": "/runs/1",
	"thread": "/threads/" + e2e.Repository + "/1",
}

// BenchmarkScale has that many open pull requests, ten queued jobs for each, and
// a tenth as many runners. Each runner holds a job, and so has two polls open: one
// for its lease and one for more work. It reports the median of a claim and of each page.
func BenchmarkScale(b *testing.B) {
	configuration := people + "pipelines:\n  default:\n    stages:\n"
	for i := range jobsPerPull {
		configuration += fmt.Sprintf("      part%d: make part%d\n", i, i)
	}
	onEachDatabase(b, func(b *testing.B, create func(testing.TB) string) {
		for _, pulls := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(pulls, "-pulls"), func(b *testing.B) {
				s := newSite(b, create(b), configuration)
				s.crowd(pulls)
				samples := map[string][]time.Duration{}
				measure := func(name string, act func()) {
					started := time.Now()
					act()
					samples[name] = append(samples[name], time.Since(started))
				}
				for round := 0; b.Loop(); round++ {
					if round == mostClaims {
						b.Fatalf("give a -benchtime of at most %dx", mostClaims)
					}
					measure("claim", func() { s.takeJob(fmt.Sprint("newcomer-", round)) })
					s.settle()
					for name, path := range pages {
						measure(name, func() { s.get(path) })
					}
				}
				for name, times := range samples {
					report(b, percentile(times, 50), "ms/"+name)
				}
				s.reportMemory()
			})
		}
	})
}

func (s *site) get(path string) string {
	status, body := s.server.Get(path)
	if status != http.StatusOK {
		s.b.Fatalf("%s: %d: %s", path, status, body)
	}
	return body
}

// crowd fills the server. The pull requests whose jobs are handed out come by
// webhook. Those that only wait are copies, written straight to the database.
func (s *site) crowd(pulls int) {
	runners := pulls / pullsPerRunner
	served := (runners + mostClaims) / jobsPerPull
	for range served {
		must.Get(s.openPull().Comment("signer", "please test"))
	}
	s.settle()
	s.copyFirstPull(served+1, served+pulls)
	var polls sync.WaitGroup
	s.b.Cleanup(polls.Wait)
	for i := range runners {
		name := fmt.Sprint("runner-", i)
		s.keepBusy(&polls, name, s.takeJob(name))
	}
	s.settle()
	for _, gauge := range []string{
		fmt.Sprintf(`pleasetest_queue_live_runners{flavour="cpu"} %d`, runners),
		fmt.Sprintf(`pleasetest_queue_jobs{flavour="cpu"} %d`, pulls*jobsPerPull+mostClaims),
	} {
		if !strings.Contains(s.get("/metrics"), gauge+"\n") {
			s.b.Fatalf("the metrics lack %s", gauge)
		}
	}
}

func (s *site) copyFirstPull(from, to int) {
	cfg := must.Get(config.Load(s.Flags["config"]))
	policy := cfg.Repository(e2e.Repository)
	jobs := queue.New(queue.Options{Store: s.store, Gate: gate.Open{}, Config: func() *config.Config { return cfg }})
	var thread store.Thread
	var run ci.Run
	check(s.store.Read(s.b.Context(), func(tx *store.Tx) error {
		thread, run = must.Get(tx.Thread(store.ThreadID{RepositoryID: s.Repo.ID(), Number: 1})), must.Get(jobs.RunByID(tx, 1))
		return nil
	}))
	var state labels.State
	check(state.UnmarshalJSON([]byte(thread.State)))
	entry, _ := listing.Of(wording.Thread{View: state.View(policy), Policy: policy})
	spec := run.RunSpec
	spec.Pipeline = policy.Branches[0].Pipeline
	const perTransaction = 100
	for first := from; first <= to; first += perTransaction {
		check(s.store.Write(s.b.Context(), func(tx *store.Tx) error {
			for number := first; number <= min(first+perTransaction-1, to); number++ {
				thread.ID.Number, thread.Head, spec.Owner.Number = number, fmt.Sprintf("%040d", number), number
				check(tx.SaveThread(thread))
				check(tx.ListPull(thread.ID, entry))
				must.Get(jobs.Start(tx, spec))
			}
			return nil
		}))
	}
}

// keepBusy polls as a runner with a job and no free slot does, until the benchmark ends.
func (s *site) keepBusy(polls *sync.WaitGroup, name string, job *protocol.Assignment) {
	ctx, wait := s.b.Context(), protocol.Duration(protocol.MaxWait)
	repeat := func(poll func() error) {
		polls.Go(func() {
			var err error
			for err == nil {
				err = poll()
			}
			if ctx.Err() == nil {
				s.b.Errorf("%s: %v", name, err)
			}
		})
	}
	repeat(func() error {
		_, err := s.runner.Renew(ctx, job.Lease, protocol.Renew{Wait: wait})
		return err
	})
	repeat(func() error {
		_, err := s.runner.Claim(ctx, protocol.Claim{Runner: name, Session: name, Key: "more", Wait: wait})
		return err
	})
}
