package queue

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestAJobGetsOnlyACardThatFits(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		anyNVIDIA := config.Flavour{Name: "nvidia_any", Brand: "nvidia"}
		spec := request(1, gpuStage("gpu"))
		spec.Flavours = []config.Flavour{anyNVIDIA, {Name: "nvidia_t4", Brand: "nvidia", Arch: "sm_75"}}
		spec.Pipeline.Stages[0].GPU = &config.GPUNeed{Count: 1, MinMemoryMiB: 40_000, MinArchs: []string{"sm_80"}}
		w.expect(w.start(spec), "", "gpu/nvidia_any queued")
		r := w.runner("gpus", Scope{})
		r.offer.Environment = map[string]string{"driver": "580.65\n"}
		r.offer.Cards = []protocol.Card{
			{ID: "small", Flavour: anyNVIDIA.Name, Architecture: "sm_89", MemoryMiB: 24_000},
			{ID: "old", Flavour: anyNVIDIA.Name, Architecture: "sm_70", MemoryMiB: 80_000},
			{ID: "unknown", Flavour: anyNVIDIA.Name},
		}
		r.findNothing()
		r.offer.Cards = append(r.offer.Cards, protocol.Card{ID: "fit", Flavour: anyNVIDIA.Name, Architecture: "sm_100", MemoryMiB: 40_000})
		must.Equal(t, r.take().Cards, []string{"fit"})
		must.Equal(t, w.run(spec.Owner).Jobs[0].Environment, map[string]string{"driver": "580.65", "card fit": "nvidia_any, sm_100, 40000 MiB"})

		spec.Owner.Number++
		w.start(spec)
		simulated := w.runner("simulated", Scope{}, anyNVIDIA)
		simulated.offer.Simulated = true
		must.Equal(t, simulated.take().Flavour, anyNVIDIA.Name)
	})
}

func TestAJobGetsOneCardOfEachGroup(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		mig := config.Flavour{Name: "nvidia_h100_mig_1g_10gb", Brand: "nvidia"}
		start := func(number, count int) ci.Owner {
			spec := request(number, gpuStage("gpu"))
			spec.Flavours, spec.Pipeline.Stages[0].GPU = []config.Flavour{mig}, &config.GPUNeed{Count: count}
			return w.start(spec)
		}
		start(1, 2)
		start(2, 1)
		old, recent := w.runner("old", Scope{}), w.runner("recent", Scope{})
		old.offer.Cards = []protocol.Card{{ID: "a", Flavour: mig.Name, Group: "mig"}, {ID: "b", Flavour: mig.Name, Group: "mig"}}
		must.Equal(t, old.take().Cards, []string{"a"})
		recent.offer.Cards = append(slices.Clone(old.offer.Cards), protocol.Card{ID: "c", Flavour: mig.Name})
		must.Equal(t, recent.take().Cards, []string{"a", "c"})

		unserved := start(3, 2)
		w.pass(48 * time.Hour)
		must.Contain(t, w.run(unserved).Jobs[0].Detail, "MIG instances that one process can use together")
	})
}

func TestACardOfTheWrongArchitectureIsAProblem(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.start(request(1, gpuStage("gpu")))
		r := w.runner("gpus", Scope{}, h100)
		r.offer.Cards[0].Architecture = "sm_89"
		r.findNothing() // By what the run was built for, whatever the configuration says now.
		w.configure(config.Config{GPUs: config.GPUs{Flavours: []config.Flavour{h100}}})
		r.findNothing()
		var runners []Runner
		must.OK(t, w.write(func(tx *store.Tx) (err error) { runners, err = w.Runners(tx); return err }))
		must.Equal(t, runners[0].Cards[0].Problem, "its architecture is sm_89, but the flavour nvidia_h100 is configured as sm_90")
		r.offer.Cards[0].Architecture = "sm_90a"
		must.Equal(t, r.take().Flavour, h100.Name)
	})
}

func TestARunnerMustBeAbleAndWilling(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		spec := request(1, stage("build"))
		spec.Pipeline.Stages[0].Image = "toolchain"
		w.start(spec)
		r := w.runner("cpu", Scope{})
		r.offer.Containers, r.offer.TimeLeft = true, anHour
		for _, change := range []func(*protocol.Claim){
			func(c *protocol.Claim) { c.Containers = false },
			func(c *protocol.Claim) { c.TimeLeft = anHour - protocol.Duration(time.Second) },
			func(c *protocol.Claim) { c.Leaving = true },
		} {
			unfit := *r
			change(&unfit.offer)
			unfit.findNothing()
			must.Equal(t, w.run(spec.Owner).Jobs[0].LiveRunners, 0)
		}
		must.OK(t, w.write(func(tx *store.Tx) error { return w.Drain(tx, "cpu", "new disk") }))
		r.findNothing()
		must.Equal(t, w.run(spec.Owner).Jobs[0].LiveRunners, 0)
		must.OK(t, w.write(func(tx *store.Tx) error { return w.Undrain(tx, "cpu") }))
		must.Equal(t, w.run(spec.Owner).Jobs[0].LiveRunners, 1)
		must.Equal(t, r.take().Image, "toolchain")
	})
}

func TestAPausedFlavourWaitsAndSaysWhy(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		owner := w.start(request(1, gpuStage("gpu")))
		must.OK(t, w.write(func(tx *store.Tx) error { return w.Pause(tx, "NVIDIA_H100", "new driver", "operator") }))
		r := w.runner("gpus", Scope{}, h100, mi300x)
		r.work(ci.OutcomePassed)
		r.findNothing()
		w.pass(h100.QueueDeadline)
		w.expect(owner, ci.OutcomeNoRunner, "gpu/amd_mi300x passed", "gpu/nvidia_h100 no_runner")
		must.Equal(t, w.run(owner).Jobs[1].Detail, "no runner took the job within 2h, as nvidia_h100 is paused: new driver")

		must.OK(t, w.retest(owner))
		answers := make(chan answer, 1)
		r.poll(answers)
		w.awaitResting(1)
		must.OK(t, w.write(func(tx *store.Tx) error { return w.Resume(tx, h100.Name) }))
		must.Equal(t, soon(t, answers).job.Flavour, h100.Name)
	})
}

func TestARestartRetriesTheOldJobsAtOnceAndOnlyOnce(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		owner := w.start(request(1, gpuStage("gpu")))
		before := w.runner("gpus", Scope{}, h100)
		old := before.take()
		after := *before
		after.offer.Session = "restarted"
		job := after.take()
		must.Equal(t, w.attempt(old).Detail, "runner gpus was restarted")
		before.shutOut(old)
		before.findNothing()
		must.OK(t, after.report(job, ci.OutcomePassed))
		w.expect(owner, "", "gpu/amd_mi300x queued", "gpu/nvidia_h100 passed")
	})
}

func TestAJobHandedBackGoesElsewhereAndKeepsItsTries(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		runners := []*testRunner{w.runner("one", Scope{}, h100), w.runner("two", Scope{}, h100)}
		runners[1].findNothing()
		owner := w.start(request(1, gpuStage("gpu")))
		for i := range maxHandBacks + MaxTries {
			r := runners[i%2]
			must.OK(t, r.Finish(t.Context(), r.take().Lease, protocol.Result{Outcome: protocol.OutcomeInfraError, Returned: true}))
			r.findNothing()
			must.Equal(t, w.run(owner).Jobs[1].Tries, max(0, i+1-maxHandBacks))
		}
		w.expect(owner, "", "gpu/amd_mi300x queued", "gpu/nvidia_h100 infrastructure_error")
	})
}

func TestAPassSaysWhatItDoesNotProve(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		r := w.runner("gpus", Scope{}, h100)
		docs, nvidia, optional, elsewhere := stage("docs"), gpuStage("gpu"), gpuStage("gpu"), gpuStage("gpu")
		docs.Optional, optional.Optional = true, true
		nvidia.GPU.Only, elsewhere.When.Archs = []string{"nvidia"}, []string{"aarch64"}
		passed, justH100 := []ci.Outcome{ci.OutcomePassed}, []config.Flavour{h100}
		both := []config.Flavour{mi300x, h100}
		for number, test := range []struct {
			stages   []*config.Stage
			flavours []config.Flavour
			asked    []string
			work     []ci.Outcome
			outcome  ci.Outcome
			detail   string
		}{
			{[]*config.Stage{nvidia}, justH100, nil, passed, ci.OutcomePassed, ""},
			{[]*config.Stage{docs}, nil, nil, []ci.Outcome{ci.OutcomeFailed}, ci.OutcomeFailed, ""},
			{[]*config.Stage{docs}, nil, nil, passed, ci.OutcomePassed, "only optional stages ran; GPU tests are enabled, but for no flavour"},
			{[]*config.Stage{nvidia}, both, nil, passed, ci.OutcomePassed, "no GPU job passed on amd_mi300x"},
			{[]*config.Stage{nvidia}, both, []string{mi300x.Name}, nil, ci.OutcomeSkipped, "no stage of the pipeline runs on amd_mi300x"},
			{[]*config.Stage{stage("build"), elsewhere}, justH100, []string{h100.Name}, passed, ci.OutcomePassed, "no GPU job passed on nvidia_h100"},
			{[]*config.Stage{stage("build"), optional}, both, nil, []ci.Outcome{ci.OutcomePassed, ci.OutcomePassed}, ci.OutcomePassed, "no GPU job passed on amd_mi300x"},
		} {
			spec := request(number, test.stages...)
			spec.Enabled, spec.Flavours, spec.GPUs = []string{config.GPUTest}, test.flavours, test.asked
			w.start(spec)
			r.work(test.work...)
			w.pass(mi300x.QueueDeadline)
			run := w.run(spec.Owner)
			must.Equal(t, []string{string(run.Outcome), run.Detail}, []string{string(test.outcome), test.detail})
		}
	})
}

func TestRequestersShareTheQueueFairly(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		var owners []ci.Owner
		ask := func(requester string, kind ci.Origin) {
			spec := request(len(owners), stage("build"))
			spec.Requester, spec.Owner.Origin, spec.Urgent = requester, kind, requester == "coordinator"
			owners = append(owners, w.start(spec))
			w.clock.Advance(time.Second)
		}
		for _, requester := range []string{"eager", "Eager", "eager", "modest", "modest"} {
			ask(requester, ci.OriginThread)
		}
		ask("", ci.OriginIB)
		ask("coordinator", ci.OriginThread)
		w.clock.Advance(2 * sharePenalty)
		ask("latecomer", ci.OriginThread)
		order := []int{6, 0, 3, 5, 1, 4, 2, 7}
		for place, number := range order {
			must.Equal(t, w.run(owners[number]).Jobs[0].Place, place+1)
		}
		r := w.runner("cpu", Scope{})
		for _, number := range order {
			must.Equal(t, r.take().Run, w.run(owners[number]).ID)
		}
	})
}

func TestAJobOfFourCardsIsNotStarved(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		large, small := w.runner("large", Scope{}, h100, h100, h100, h100), w.runner("small", Scope{}, h100)
		four := gpuStage("four")
		four.GPU.Count = 4
		w.start(request(1, gpuStage("early")))
		early := large.take()
		w.start(request(2, four))
		w.start(request(3, gpuStage("late"), gpuStage("later"), stage("cpu")))
		must.Equal(t, large.take().Stage, "cpu")
		large.findNothing()
		must.Equal(t, small.take().Stage, "late")
		must.OK(t, large.report(early, ci.OutcomePassed))
		must.Equal(t, large.take().Stage, "four")
	})
}

func TestWaitsAreKeptAndMeasured(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.start(request(1, stage("build"), gpuStage("gpu", "build")))
		r := w.runner("gpus", Scope{}, h100)
		for _, wait := range []time.Duration{time.Minute, time.Second} {
			w.clock.Advance(wait)
			r.work(ci.OutcomePassed)
		}
		since := func(ago time.Duration) (waits []WaitTime) {
			must.OK(t, w.write(func(tx *store.Tx) (err error) { waits, err = w.WaitTimes(tx, tx.Now().Add(-ago)); return err }))
			return waits
		}
		want := []WaitTime{{"", w.clock.Now().Add(-time.Second), time.Minute}, {h100.Name, w.clock.Now(), time.Second}}
		must.Equal(t, since(time.Hour), want)
		must.Equal(t, since(0), want[1:])
		var sums []string
		registry := prometheus.NewPedanticRegistry()
		registry.MustRegister(w.Collectors()...)
		families := must.Get(registry.Gather())
		for _, family := range families {
			for _, metric := range family.GetMetric() {
				if histogram := metric.GetHistogram(); histogram != nil {
					sums = append(sums, fmt.Sprint(metric.GetLabel()[0].GetValue(), " ", histogram.GetSampleSum()))
				}
			}
		}
		must.Equal(t, sums, []string{"cpu 60", "nvidia_h100 1"})
	})
}

func TestAJobThatNobodyTookSaysWhatItNeeds(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		special := stage("special")
		special.Tags, special.Image = []string{"rdma"}, "el9"
		owner := w.start(request(1, special))
		w.pass(48 * time.Hour)
		if got, want := w.run(owner).Jobs[0].Detail, "; it needs the tag rdma, a runner with --container"; !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want it to end with %q", got, want)
		}
	})
}
