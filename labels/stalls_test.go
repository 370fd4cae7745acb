package labels_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/labels"
)

// settledAfterCommands plays commands on one head while trouble comes and goes, and returns what stands in the end.
func settledAfterCommands(t *testing.T, p project, seed uint64, trouble func(s *story, on bool)) []byte {
	t.Helper()
	s := newStory(t, p, seed)
	s.deliver(s.event(labels.Opened, author))
	s.wait(60)
	first := s.pr.Head
	s.deliver(s.push(s.signer(), tree{pick(s, slices.Sorted(maps.Keys(p.owners))...): "2"}))
	category := pick(s, slices.Sorted(maps.Keys(p.signers))...)
	bodies := []string{
		"+1", "+1", "-1", "-1", "+" + category, "-" + category, "assign " + category, "unassign " + category,
		"hold", "hold", "unhold", "unhold", "please test", "please test", "abort", "urgent", "status",
	}
	for range 14 {
		s.shownHead = first
		trouble(s, s.dice.IntN(4) > 0)
		s.wait(pick(s, 1, 1, 5))
		s.say(pick(s, s.signer(), s.signer(), "member"), pick(s, bodies...))
	}
	trouble(s, false)
	if !s.catchesUp() {
		t.Fatalf("seed %d does not catch up\n%s", seed, encode(t, s.state))
	}
	settled := fmt.Appendf(nil, "%v %v", s.labels(), s.view().Holders)
	for _, c := range s.view().Categories {
		settled = fmt.Appendf(settled, " %s:%s:%s", c.Name, c.Status, c.By.Login)
	}
	return settled
}

func TestBadReadsSettleAsGoodOnesDo(t *testing.T) {
	for name, trouble := range map[string]func(s *story, on bool){
		"failing": func(s *story, on bool) { s.shownHead, s.readsDown = "", on },
		"stale": func(s *story, on bool) {
			// Without a branch to go by, an old head is believed after a minute.
			if !on || s.now.Sub(s.pr.CreatedAt) > 100*time.Second {
				s.shownHead = ""
			}
		},
	} {
		for _, p := range projects(t) {
			for seed := range uint64(40) {
				healthy := settledAfterCommands(t, p, seed, func(s *story, _ bool) { s.shownHead = "" })
				wantSame(t, fmt.Sprint(name, " reads, ", p.name, ", seed ", seed), settledAfterCommands(t, p, seed, trouble), healthy)
			}
		}
	}
}

func TestAMergeThatWaitsGoesPastNoLaterRejection(t *testing.T) {
	for name, wait := range map[string]func(*world) labels.Comment{
		"to be judged": func(w *world) labels.Comment {
			w.readsDown = true
			return w.say("release-manager", "merge")
		},
		"to be made": func(w *world) labels.Comment {
			defer func() { w.readsDown = true }()
			return w.say("release-manager", "merge")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := opened(t, cms(t))
			merge := wait(w)
			w.wait(60)
			w.wantVerdict(w.say("core-signer", "-1"), labels.Done)
			w.readsDown = false
			w.deliver(labels.Tick{})
			w.wantMerge(false)
			w.wantVerdict(merge, labels.Refused)
			w.say("release-manager", "merge")
			w.wantMerge(true)
		})
	}
}

func TestAnAbortFreesTheCommandsBehindTheRequestThatItDrops(t *testing.T) {
	w := withTeamsDown(t)
	w.say("member", "please test")
	behind := w.say("member", "type bug")
	w.teamsDown = false
	w.say("core-signer", "abort")
	w.wantVerdict(behind, labels.Done)
}
