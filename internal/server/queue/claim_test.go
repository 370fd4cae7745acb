package queue

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestTagsAndTokensLimitWhoGetsAJob(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		spec := request(1, stage("check"))
		spec.Pipeline.Stages[0].Tags, spec.Untrusted = []string{"rdma"}, true
		spec.Checkouts = append(spec.Checkouts, ci.Checkout{Repository: ci.Repository{Name: "example/secret"}, Private: true, BaseSHA: baseSHA})
		w.start(spec)
		for name, scope := range map[string]Scope{
			"trusted-only":     {},
			"other-tags":       {Untrusted: true, Tags: []string{"big"}},
			"other-repository": {Untrusted: true, Repositories: []string{"example/secret"}},
			"no-companion":     {Untrusted: true, Repositories: []string{"example/app"}},
		} {
			r := w.runner(name, scope)
			r.offer.Tags = []string{"rdma", "big"}
			r.findNothing()
		}
		r := w.runner("fit", Scope{Untrusted: true, Tags: []string{"RDMA"}, Repositories: []string{"example/APP", "example/secret"}})
		r.findNothing()
		r.offer.Tags, r.offer.CPUSlotFree = []string{"Rdma"}, false
		r.findNothing()
		r.offer.CPUSlotFree = true
		must.Equal(t, r.take().Untrusted, true)
	})
}

func TestJobsNeverShareACard(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		pair := gpuStage("pair")
		pair.GPU.Count = 2
		w.start(request(1, pair))
		w.start(request(2, pair))
		r := w.runner("gpus", Scope{}, h100, h100, mi300x, h100, h100, h100)
		r.offer.Cards[0].Busy, r.offer.Cards[3].Problem = true, "fell off the bus"
		first := r.take()
		must.Equal(t, first.Cards, []string{"1", "4"})
		r.findNothing() // Although it still offers those two.
		must.OK(t, r.report(first, ci.OutcomePassed))
		must.Equal(t, r.take().Cards, []string{"1", "4"})
	})
}

func TestConcurrentClaimsNeverShareAJob(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		const runs = 10
		replicas := []*world{w, newWorld(t, w.location, w.clock)}
		for number := range runs {
			w.start(request(number, stage("a"), stage("b"), stage("c"), stage("sum", "a", "b", "c")))
		}
		var taken sync.Map
		var group errgroup.Group
		for i := range 8 {
			r := replicas[i%2].runner(fmt.Sprint("runner-", i), Scope{})
			group.Go(func() error {
				for {
					job, err := r.ask(t.Context(), rand.Text(), 0)
					if job == nil {
						return err
					}
					if _, twice := taken.LoadOrStore(job.Job, true); twice {
						return fmt.Errorf("job %d was handed out twice", job.Job)
					}
					if err := r.report(job, ci.OutcomePassed); err != nil {
						return err
					}
				}
			})
		}
		must.OK(t, group.Wait())
		for number := range runs {
			w.expect(request(number).Owner, ci.OutcomePassed, "a passed", "b passed", "c passed", "sum passed")
		}
		must.Equal(t, len(replicas[0].endedRounds())+len(replicas[1].endedRounds()), runs)
	})
}

func TestALostAnswerLosesNoJob(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("cpu", Scope{})
		answers := make(chan answer, 2)
		r.poll(answers)
		w.awaitResting(1)
		r.poll(answers)
		if replaced := soon(t, answers); replaced != (answer{}) {
			t.Fatalf("the replaced poll got %+v", replaced)
		}
		owner := w.start(request(1, stage("a"), stage("b")))
		lost := soon(t, answers).job
		w.pass(DefaultLease - time.Second)
		again, err := r.ask(t.Context(), "key", 0)
		must.OK(t, err)
		must.Equal(t, again, lost)
		w.pass(DefaultLease - time.Second)
		w.expect(owner, "", "a running", "b queued")
	})
}

func TestNewJobsWakeOnlyAsManyPollsAsTheyNeed(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		const idle = 12
		answers := make(chan answer, idle)
		for i := range idle {
			w.runner(fmt.Sprint("runner-", i), Scope{}).poll(answers)
		}
		w.awaitResting(idle)
		w.clock.Advance(time.Hour)
		w.start(request(1, stage("a"), stage("b"), stage("c"), gpuStage("gpu")))
		for range 3 {
			if got := soon(t, answers); got.job == nil {
				t.Fatalf("got %+v", got)
			}
		}
		w.awaitResting(idle - 3)
		// Each poll that went to the database has been seen since the clock moved.
		// One more than needed may have been woken on a view that was just out of date.
		if woken := gauges(w)["pleasetest_queue_live_runners cpu"]; woken != 3 && woken != 4 {
			t.Errorf("%v polls were woken for 3 jobs", woken)
		}
	})
}

func TestAJobWakesAPollOnAnotherReplica(t *testing.T) {
	w := newWorld(t, storetest.Postgres(t), &storetest.Clock{})
	answers := make(chan answer, 1)
	w.runner("cpu", Scope{}).poll(answers)
	w.awaitResting(1)
	newWorld(t, w.location, w.clock).start(request(1, stage("build")))
	must.Equal(t, soon(t, answers).job.Stage, "build")
}

func TestPollsEnd(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("cpu", Scope{})
		if job, err := r.ask(t.Context(), "key", time.Millisecond); job != nil || err != nil {
			t.Fatalf("got %v, %v", job, err)
		}
		answers := make(chan answer, 1)
		r.poll(answers)
		w.awaitResting(1)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		w.Serve(ctx)
		must.FailWith(t, soon(t, answers).err, protocol.ErrUnavailable)
	})
}

func TestRevokingEndsAWaitingPoll(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("cpu", Scope{})
		w.start(request(1, stage("build")))
		job := r.take()
		answers := make(chan answer, 1)
		r.poll(answers)
		w.awaitResting(1)
		must.OK(t, newWorld(t, w.location, w.clock).RevokeToken(t.Context(), "cpu"))
		w.pass(time.Second)
		must.FailWith(t, soon(t, answers).err, protocol.ErrUnauthorized)
		must.FailWith(t, r.report(job, ci.OutcomePassed), protocol.ErrUnauthorized)
	})
}

func TestRolesDoNotMix(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		admin, err := w.CreateToken(t.Context(), TokenSpec{Name: "operator", Role: RoleAdmin})
		must.OK(t, err)
		asAdmin := func(secret string) (string, error) {
			r := httptest.NewRequest(http.MethodPost, "/", nil)
			r.Header.Set("Authorization", "Bearer "+secret)
			return w.AuthenticateAdmin(r)
		}
		name, err := asAdmin(admin)
		must.OK(t, err)
		must.Equal(t, name, "operator")
		for _, secret := range []string{"", "wrong", hashOf(admin), w.runner("cpu", Scope{}).secret} {
			_, err := asAdmin(secret)
			must.FailWith(t, err, protocol.ErrUnauthorized)
		}
		_, err = protocol.NewClient(w.url, admin, nil).Claim(t.Context(), protocol.Claim{Runner: "a", Session: "s", Key: "k"})
		must.FailWith(t, err, protocol.ErrUnauthorized)
	})
}

func TestUnfitClaimsAreRefused(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("cpu", Scope{})
		for _, change := range []func(*protocol.Claim){
			func(c *protocol.Claim) { c.Key = "" },
			func(c *protocol.Claim) { c.Runner = "a\x00b" },
			func(c *protocol.Claim) { c.Session = strings.Repeat("s", maxNameBytes+1) },
			func(c *protocol.Claim) { c.Cards = []protocol.Card{{ID: "0"}, {ID: "0"}} },
			func(c *protocol.Claim) { c.Cards = make([]protocol.Card, maxCards+1) },
		} {
			claim := protocol.Claim{Runner: "cpu", Session: "s", Key: "k"}
			change(&claim)
			_, err := r.Claim(t.Context(), claim)
			must.FailWith(t, err, protocol.ErrBadRequest)
		}
	})
}

func gauges(w *world) map[string]float64 {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(w.Collectors()...)
	families := must.Get(registry.Gather())
	values := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			if value := metric.GetGauge().GetValue(); value != 0 {
				values[family.GetName()+" "+metric.GetLabel()[0].GetValue()] = value
			}
		}
	}
	return values
}

func TestMetricsShowTheQueueByFlavour(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.start(request(1, gpuStage("a"), gpuStage("b")))
		r := w.runner("gpus", Scope{}, h100)
		r.offer.CPUSlotFree = false
		r.work(ci.OutcomePassed, ci.OutcomePassed)
		w.pass(30 * time.Second)
		must.Equal(t, gauges(w), map[string]float64{
			"pleasetest_queue_jobs amd_mi300x": 2, "pleasetest_queue_oldest_wait_seconds amd_mi300x": 30,
			"pleasetest_queue_live_runners nvidia_h100": 1,
		})
	})
}
