package labels_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/labels"
)

func TestNothingUnapprovedMergesByItself(t *testing.T) {
	const steps = 80
	const stories uint64 = 120
	for _, p := range projects(t) {
		t.Run(p.name, func(t *testing.T) {
			merging := uint64(0)
			for seed := range stories {
				s, merges := newStory(t, p, seed), uint64(0)
				s.send(s.event(labels.Opened, author))
				// The merge is never made, so that one story can reach it in many ways.
				for step := range steps {
					if s.step(); !s.merges() {
						continue
					}
					merges++
					if why := s.objection(); why != "" {
						t.Fatalf("seed %d, step %d: it merges, but %s\n%s", seed, step, why, encode(t, s.state))
					}
				}
				merging += min(merges, 1)
			}
			t.Logf("%d of %d stories reach a merge", merging, stories)
			if merging < stories/3 {
				t.Error("too few stories reach a merge to prove anything")
			}
		})
	}
}

// forEveryFact calls check before each fact of some stories, needs' answers included.
func forEveryFact(t *testing.T, check func(s *story, fact labels.Fact)) {
	t.Helper()
	for _, p := range projects(t) {
		for seed := range uint64(6) {
			s := newStory(t, p, seed)
			s.check = func(fact labels.Fact) { check(s, fact) }
			s.send(s.event(labels.Opened, author))
			for range 60 {
				s.step()
			}
		}
	}
}

func TestAFactAppliedTwiceChangesNothing(t *testing.T) {
	forEveryFact(t, func(s *story, fact labels.Fact) {
		once := labels.Apply(s.state, fact, s.world.policy, s.now)
		twice := labels.Apply(once.State, fact, s.world.policy, s.now)
		wantSame(t, fmt.Sprintf("after %+v twice", fact), encode(t, twice.State), encode(t, once.State))
		if len(twice.Effects) > 0 || twice.Need != once.Need {
			t.Fatalf("%+v again: effects %+v, need %#v after %#v", fact, twice.Effects, twice.Need, once.Need)
		}
	})
}

func TestApplyLeavesItsStateAlone(t *testing.T) {
	forEveryFact(t, func(s *story, fact labels.Fact) {
		before := encode(t, s.state)
		labels.Apply(s.state, fact, s.world.policy, s.now).State.View(s.world.policy)
		wantSame(t, fmt.Sprintf("the state given with %+v", fact), encode(t, s.state), before)
	})
}

func TestAStoredStateGoesOnAsTheOriginal(t *testing.T) {
	forEveryFact(t, func(s *story, fact labels.Fact) {
		outcome := func(state labels.State) []byte {
			r := labels.Apply(state, fact, s.world.policy, s.now)
			text := encode(t, r.State)
			for i, effect := range r.Effects {
				// A partial run gets a copy of its pipeline, whose address means nothing.
				if start, ok := effect.(labels.StartRun); ok {
					text = append(text, must.Get(json.Marshal(start.Pipeline))...)
					start.Pipeline = nil
					r.Effects[i] = start
				}
			}
			return fmt.Appendf(text, "%+v %+v", r.Need, r.Effects)
		}
		wantSame(t, fmt.Sprintf("after %+v", fact), outcome(decode(t, encode(t, s.state))), outcome(s.state))
	})
}

func TestOrderOfDeliveryDoesNotMatter(t *testing.T) {
	for _, p := range projects(t) {
		bodies := slices.DeleteFunc(slices.Clone(p.chatter), func(body string) bool {
			return slices.Contains([]string{"test for el9_amd64_gcc14", "build", "retest"}, body)
		})
		bodies = append(bodies, "+1", "+1", "+1", "-1", "-1", "hold", "hold", "unhold", "unhold")
		for seed := range uint64(40) {
			play := func(shuffle bool) []byte {
				s := newStory(t, p, seed)
				s.deliver(s.event(labels.Opened, author))
				var hooks []labels.Fact
				for range 12 {
					s.wait(pick(s, 0, 1, 60))
					c := s.write(s.signer(), pick(s, bodies...))
					// Without the count, no listing puts them back in order.
					c.ThreadComments = 0
					hooks = append(hooks, c)
				}
				if shuffle {
					s.dice.Shuffle(len(hooks), func(i, j int) { hooks[i], hooks[j] = hooks[j], hooks[i] })
				}
				for _, hook := range hooks {
					s.deliver(hook)
				}
				v := s.view()
				return fmt.Appendf(nil, "%v %+v %v %+v", s.labels(), v.Categories, v.Holders, v.Next)
			}
			wantSame(t, fmt.Sprintf("%s, seed %d", p.name, seed), play(true), play(false))
		}
	}
}
