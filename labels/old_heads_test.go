package labels_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/pleasetest/pleasetest/labels"
)

func TestAReadOfAnOlderVersionTurnsNothingBack(t *testing.T) {
	for name, change := range map[string]func(*world) labels.Snapshot{
		"a push":     func(w *world) labels.Snapshot { return w.push(author, tree{coreFile: "2"}) },
		"a new base": func(w *world) labels.Snapshot { return w.retarget("master") },
		"a closing": func(w *world) labels.Snapshot {
			w.pr.State = labels.Closed
			return w.event(labels.StateSet, author)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := opened(t, cms(t))
			old := w.pr
			w.deliver(change(w))
			w.wait(3600)
			w.say("core-signer", "+1")
			before := w.view()
			old.Cause, old.At, old.BranchTip = labels.Read, w.now, old.Head
			w.deliver(old)
			if v := w.view(); v.Head != before.Head || v.Base != before.Base || v.State != before.State {
				t.Errorf("it went back to %s on %s, %s", v.Head, v.Base, v.State)
			}
			w.wait(2)
			if after := w.view(); !reflect.DeepEqual(after, before) {
				t.Errorf("after the next read:\n got %+v\nwant %+v", after, before)
			}
		})
	}
}

func TestAnAdoptionFromAnOldHeadTakesNoApproval(t *testing.T) {
	w := opened(t, cms(t))
	old := w.pr
	w.deliver(w.push(author, tree{coreFile: "2"}))
	w.wait(5)
	old.Cause, old.At = labels.Read, w.now
	w.deliver(labels.Adoption{At: w.now, LookedAt: w.now, SawHead: true, Snapshot: old, Labels: []string{"core-approved", "tests-approved"}})
	w.wait(60)
	w.wantLabels("core-pending", "tests-pending")
	w.wait(60)
	w.wantVerdict(w.say("core-signer", "+1"), labels.Done)
}

// pushBack force-pushes to any commit so far, and has the next read lag behind that.
func (s *story) pushBack() {
	before := s.pr.Head
	s.wait(1)
	s.quietUntil = s.now.Unix() + 10
	s.deliver(s.forcePush(author, pick(s, slices.Sorted(maps.Keys(s.trees))...)))
	s.shownHead = before
	s.deliver(labels.Refresh{})
	if s.shownHead = ""; s.view().Head != s.pr.Head {
		s.tb.Fatal("a read turned the head back")
	}
}

// catchesUp tells whether nothing waits for GitHub any more, some time after it has recovered.
func (s *story) catchesUp() bool {
	s.readsDown = false
	s.deliver(labels.Refresh{})
	for range 20 {
		s.wait(30)
	}
	return s.view().Head == s.pr.Head && !slices.ContainsFunc(s.view().Blockers, func(b labels.Blocker) bool {
		return b.Kind == labels.BlockedByCommand || b.Kind == labels.BlockedByRecheck
	})
}

// playWithBadReads tells whether the story reached a merge.
func (s *story) playWithBadReads() (merged bool) {
	s.deliver(s.event(labels.Opened, author))
	for step := range 80 {
		s.readsDown = s.dice.IntN(6) == 0
		if s.dice.IntN(25) == 0 {
			s.pushBack()
		}
		if s.step(); !s.merges() {
			continue
		}
		if merged = true; s.objection() != "" {
			s.tb.Fatalf("step %d: it merges, but %s\n%s", step, s.objection(), encode(s.tb, s.state))
		}
	}
	return merged
}

func TestBadReadsMergeNothingUnapprovedAndLoseNoHead(t *testing.T) {
	const stories uint64 = 30
	for _, p := range projects(t) {
		merging := uint64(0)
		for seed := range stories {
			t.Run(fmt.Sprint(p.name, "/", seed), func(t *testing.T) {
				s := newStory(t, p, seed)
				if s.playWithBadReads() {
					merging++
				}
				if !s.catchesUp() {
					t.Fatalf("it does not catch up\n%s", encode(t, s.state))
				}
			})
		}
		if merging < stories/5 {
			t.Errorf("%s: only %d stories reach a merge", p.name, merging)
		}
	}
}
