package thread_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// queueStory keeps its own account of what may merge.
type queueStory struct {
	*harness.World
	random *rand.Rand
	pulls  []*storyPull
	jobs   []*protocol.Assignment
	passed map[string]bool
}

type storyPull struct {
	harness.Thread
	signed, held, merged bool
}

func TestRandomMergeQueuesMergeAllThatMayAndNothingElse(t *testing.T) {
	t.Parallel()
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			options := fakegithub.QueueOptions{HeadGreen: seed%2 == 0, Method: []string{"merge", "squash", "rebase"}[seed%3]}
			s := &queueStory{
				World: withQueue(harness.New(t, harness.Automatic, longLeases), options), random: rand.New(rand.NewPCG(seed, 0)), passed: map[string]bool{},
			}
			for range 4 {
				s.pulls = append(s.pulls, &storyPull{Thread: s.OpenTested()})
			}
			for _, p := range s.pulls {
				p.signed = true
				p.Say("core-signer", "+1")
			}
			for range 25 {
				s.DropWebhooks = s.random.IntN(3) == 0
				s.act(s.pulls[s.random.IntN(len(s.pulls))])
				s.settle()
			}
			s.DropWebhooks = false
			s.mendAll()
		})
	}
}

func (s *queueStory) act(p *storyPull) {
	switch action := s.random.IntN(16); {
	case action > 11 && len(s.jobs) > 0:
		s.endJob(s.random.IntN(len(s.jobs)), []string{"", "", "", "a test failed"}[s.random.IntN(4)])
	case action == 3:
		s.Sweep()
	case action == 4:
		s.Wait(time.Minute)
	case action == 5:
		s.Restart(harness.Automatic)
	case p.merged:
	case action == 6 || action == 2:
		if p.held = !p.held; p.held {
			s.say(p, "gpu-signer", "hold")
		} else {
			s.say(p, "gpu-signer", "unhold")
		}
	case action == 7:
		p.signed = false
		s.say(p, "core-signer", "-1")
	case action == 8:
		s.Log("a push to ", p.Number())
		p.signed = false
		must.Get(p.Push(s.Change(fmt.Sprintf("src/%d.cc", s.Serial.Add(1)))))
		s.say(p, "core-signer", "please test at "+p.View().Head)
	case action == 9:
		s.Log("a person enqueues ", p.Number(), p.Enqueue("maintainer"))
	case action == 10:
		s.Log("a person dequeues ", p.Number(), p.Dequeue("maintainer", "MANUAL"))
	default:
		p.signed = true
		s.say(p, "core-signer", "+1 at "+p.View().Head)
	}
}

func (s *queueStory) say(p *storyPull, by, text string) {
	s.Logf("%s on %d; webhook lost: %t", text, p.Number(), s.DropWebhooks)
	p.Write(by, text)
}

func (s *queueStory) endJob(i int, failure string) {
	job := s.jobs[i]
	s.jobs = slices.Delete(s.jobs, i, i+1)
	head := job.Checkouts[0].Heads[0]
	if must.Get(s.Runner.Renew(s.Context(), job.Lease, protocol.Renew{})).Action != protocol.ActionCancel {
		s.Logf("the job of %d on %.7s ends: %q", head.PullRequest, head.SHA, failure)
		s.passed[head.SHA] = failure == ""
		s.Finish(job, failure)
	}
}

// settle lets the bot work, and checks whatever has merged.
func (s *queueStory) settle() {
	for range 3 {
		s.Wait(2 * time.Second)
	}
	for job := takeAnother(s.World); job != nil; job = takeAnother(s.World) {
		s.jobs = append(s.jobs, job)
	}
	for _, p := range s.pulls {
		if p.merged || p.View().State != "merged" {
			continue
		}
		if p.merged = true; !p.signed || p.held || !s.passed[s.Repo.Tip("main")] {
			s.Fatalf("#%d has merged: signed %t, held %t, the branch has passed %t", p.Number(), p.signed, p.held, s.passed[s.Repo.Tip("main")])
		}
	}
}

// mendAll leaves alone those that are queued and may merge, which must do so without help.
func (s *queueStory) mendAll() {
	drain := func() {
		s.Sweep()
		for range 8 {
			for s.settle(); len(s.jobs) > 0; s.settle() {
				s.endJob(0, "")
			}
			s.Advance(time.Minute)
		}
		for _, p := range s.pulls {
			if p.MergeGroup() != "" {
				s.Fatalf("#%d is stuck in the queue:\n%s", p.Number(), p.StatusComment())
			}
		}
	}
	drain()
	for _, p := range s.pulls {
		if !p.merged {
			p.signed, p.held = true, false
			s.say(p, "core-signer", "please test")
			s.say(p, "gpu-signer", "unhold")
			s.say(p, "core-signer", "+1")
		}
	}
	drain()
	for _, p := range s.pulls {
		p.ExpectState("merged")
	}
}
