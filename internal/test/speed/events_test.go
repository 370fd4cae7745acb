package speed

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const remark = "I had a look at the failing workflow, and it seems unrelated to this change.\n\nSee the log for `step3`."

// BenchmarkEvents takes pull requests from opening to merge, one event at a time.
// An event is a person's act or a job, and is charged with all that follows from
// it: reads, writes, and the webhooks that echo those writes.
func BenchmarkEvents(b *testing.B) {
	onEachDatabase(b, func(b *testing.B, create func(testing.TB) string) {
		for _, comments := range []int{10, 1000} {
			b.Run(fmt.Sprint(comments, "-comments"), func(b *testing.B) {
				m := &meter{site: newSite(b, create(b), twoStages), byKind: map[string][]time.Duration{}}
				for b.Loop() {
					m.liveOnce(comments)
				}
				m.report()
			})
		}
	})
}

type meter struct {
	*site
	byKind   map[string][]time.Duration
	webhooks int
}

func (m *meter) measure(kind string, act func()) {
	cpu, delivered := m.cpu(), m.delivered
	act()
	m.settle()
	m.byKind[kind] = append(m.byKind[kind], m.cpu()-cpu)
	m.webhooks += m.delivered - delivered
}

func (m *meter) liveOnce(comments int) {
	var pull *fakegithub.Thread
	say := func(kind, by, text string) { m.measure(kind, func() { must.Get(pull.Comment(by, text)) }) }
	test := func(request string) {
		say("test", "signer", request)
		for range 2 {
			m.measure("job", func() { m.pass(m.takeJob("runner")) })
		}
	}
	m.measure("open", func() { pull = m.openPull() })
	m.converse(pull, comments)
	say("remark", "contributor", remark)
	test("please test")
	say("remark", "signer", remark)
	m.measure("push", func() { must.Get(pull.Push(aChange())) })
	say("remark", "contributor", remark)
	// Seconds after a push, a command must name its commit.
	at := " at " + pull.View().Head
	test("please test" + at)
	say("remark", "signer", remark)
	say("sign", "signer", "+1"+at)
	say("merge", "signer", "merge"+at)
	if view := pull.View(); view.State != "merged" {
		m.b.Fatalf("the pull request is %s, with the labels %v", view.State, view.Labels)
	}
}

// converse gives a thread a past, of which two in forty are commands. To save time
// only the last webhook arrives, minutes after the rest, which the server then lists.
func (s *site) converse(pull *fakegithub.Thread, comments int) {
	for left := comments - 1; left >= 0; left-- {
		s.GitHub.TakeDeliveries()
		if left == 0 {
			s.skipped.Add(5)
		}
		text := remark
		switch left % 40 {
		case 1:
			text = "hold"
		case 0:
			text = "unhold"
		}
		must.Get(pull.Comment("signer", text))
	}
	s.settle()
	if !slices.ContainsFunc(pull.Comments(), func(c fakegithub.Comment) bool { return c.Body == "hold" && len(c.Reactions) > 0 }) {
		s.b.Fatal("the server has not read the thread's past")
	}
}

func (m *meter) report() {
	var total time.Duration
	var events int
	for kind, samples := range m.byKind {
		var sum time.Duration
		for _, sample := range samples {
			sum += sample
		}
		total, events = total+sum, events+len(samples)
		report(m.b, sum/time.Duration(len(samples)), "cpu-ms/"+kind)
	}
	report(m.b, total/time.Duration(events), "CPU-ms/event")
	m.b.ReportMetric(float64(m.webhooks)/float64(events), "webhooks/event")
}

// BenchmarkFirstJob is the time from sending the webhook of a `please test` to
// the job's arrival at a runner whose poll was waiting.
func BenchmarkFirstJob(b *testing.B) {
	onEachDatabase(b, func(b *testing.B, create func(testing.TB) string) {
		s := newSite(b, create(b), people+"pipelines: {default: {stages: {build: make}}}\n")
		var waits []time.Duration
		for b.Loop() {
			handed := make(chan *protocol.Assignment, 1)
			go func() {
				job, err := s.claim("runner", protocol.MaxWait)
				if err != nil {
					b.Error(err)
				}
				handed <- job
			}()
			pull := s.openPull()
			s.settle()
			must.Get(pull.Comment("signer", "please test"))
			sent := time.Now()
			s.deliver(s.GitHub.TakeDeliveries())
			job := <-handed
			waits = append(waits, time.Since(sent))
			if job == nil {
				b.Fatal("no job came")
			}
			s.pass(job)
		}
		report(b, percentile(waits, 50), "p50-ms")
		report(b, percentile(waits, 99), "p99-ms")
	})
}

// BenchmarkIdle leaves a server alone, a second at a time, after it has served one pull request.
func BenchmarkIdle(b *testing.B) {
	onEachDatabase(b, func(b *testing.B, create func(testing.TB) string) {
		m := &meter{site: newSite(b, create(b), twoStages), byKind: map[string][]time.Duration{}}
		m.liveOnce(10)
		before := m.cpu()
		for b.Loop() {
			time.Sleep(time.Second)
		}
		report(b, (m.cpu()-before)/time.Duration(b.N), "cpu-ms/s")
		m.reportMemory()
	})
}
