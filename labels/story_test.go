package labels_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/labels"
)

// project restates an example policy by hand, so that the oracle is independent of the code under test.
type project struct {
	name   string
	policy *config.Repository
	bases  []string
	// owners gives each path's category, and signers each category's people.
	owners  map[string]string
	signers map[string][]string
	// whole is the release category, if there is one.
	whole string
	// chatter holds further commands that a signer may give.
	chatter []string
}

func projects(t *testing.T) []project {
	t.Helper()
	return []project{{
		name: "cms", policy: cms(t), bases: []string{release, "master"}, whole: "orp",
		owners:  map[string]string{coreFile: "core", "FWCore/Utilities/b.cc": "core", recoFile: "reconstruction"},
		signers: map[string][]string{"core": {"core-signer", "core-signer-2"}, "reconstruction": {"reco-signer"}, "orp": {"coordinator"}},
		chatter: []string{
			"test for el9_amd64_gcc14", "build", "abort", "retest", "enable gpu", "enable none", "type bug", "type feature",
			"type -bug", "urgent", "ignore build-warnings", "ignore none", "test parameters:\nworkflow = 1.0",
			"test parameters:\nenable = threading\npull_request = #7", "backport #8", "allow @guest test rights", "plese test",
			"test unit-tests", "test unit-tests",
		},
	}, {
		name: "minimal", policy: minimal(t), bases: []string{"main", "next"},
		owners:  map[string]string{"src/a.c": "core", "src/b.c": "core", "kernels/a.cu": "gpu"},
		signers: map[string][]string{"core": {"maintainer"}, "gpu": {"gpu-reviewer"}},
		chatter: []string{"build", "abort", "retest", "enable gpu", "enable none", "urgent", "status", "test gpu", "test build", "retest test"},
	}}
}

// word is a signature or a hold, with the content that its writer saw.
type word struct {
	id       int64
	by, body string
	base     string
	saw      tree
}

// story plays random events, delivers them badly, and keeps its own account of them.
type story struct {
	*world
	project
	dice *rand.Rand

	late    []labels.Fact
	words   []word
	written []labels.Comment
	// quietUntil ends the quiet time of the last push, and slackUntil the five seconds
	// by which an override may seem to precede the failure, since two clocks date them.
	quietUntil, slackUntil int64
	// passed tells, by head and base, whether the last required run passed or was excused.
	passed map[string]bool
}

func newStory(t *testing.T, p project, seed uint64) *story {
	t.Helper()
	s := &story{project: p, dice: rand.New(rand.NewPCG(seed, 0)), passed: map[string]bool{}} //nolint:gosec // a seeded test
	s.world = newWorld(t, p.policy, p.bases[0], tree{pick(s, slices.Sorted(maps.Keys(p.owners))...): "1"})
	return s
}

func pick[T any](s *story, from ...T) T { return from[s.dice.IntN(len(from))] }

func (s *story) signer() string {
	return pick(s, s.signers[pick(s, slices.Sorted(maps.Keys(s.signers))...)]...)
}

// send delivers a webhook at once, twice, late or never.
func (s *story) send(fact labels.Fact) {
	switch s.dice.IntN(10) {
	case 0:
	case 1, 2:
		s.late = append(s.late, fact)
	case 3:
		s.deliver(fact)
		s.late = append(s.late, fact)
	default:
		s.deliver(fact)
	}
}

func (s *story) comment(by, body string) {
	c := s.write(by, body)
	s.written = append(s.written, c)
	s.note(c.ID, by, body)
	s.send(c)
}

func (s *story) note(id int64, by, body string) {
	if body == "+1" && s.now.Unix() <= s.quietUntil {
		return
	}
	body, _, _ = strings.Cut(body, " at ")
	s.words = append(s.words, word{id: id, by: by, body: body, base: s.pr.Base, saw: s.trees[s.pr.Head]})
}

func (s *story) sign(by string) {
	switch form := s.dice.IntN(4); {
	case form == 0:
		s.comment(by, "+1 at "+s.pr.Head[:8])
	case form == 1 && s.whole == "":
		review := s.review(by, labels.ReviewApproved)
		s.note(review.ID, by, "+1 at "+review.Commit)
		s.send(review)
	default:
		s.comment(by, "+1")
	}
}

func (s *story) endRun() {
	for _, run := range s.view().Runs {
		if run.Phase != labels.RunStarted {
			continue
		}
		passed := s.dice.IntN(4) > 0
		if run.Kind == labels.TestRun && run.Asked == (config.Target{}) {
			s.passed[run.Head+run.Base] = passed || s.now.Unix() <= s.slackUntil
		}
		s.deliver(labels.RunEnded{Run: run.Number, Round: run.Round, Passed: passed})
	}
}

func (s *story) withdraw() {
	if len(s.written) == 0 {
		return
	}
	c := pick(s, s.written...)
	s.written = slices.DeleteFunc(s.written, func(o labels.Comment) bool { return o.ID == c.ID })
	if s.dice.IntN(2) == 0 {
		// A forged approval counts for nothing, and a forged lifting of a hold too.
		s.deliver(c, s.edit(c, "writer", pick(s, "+1", "unhold")))
		return
	}
	s.deliver(c, s.remove(c, c.Author.Login))
	// What an `unhold` has lifted stays lifted.
	s.words = slices.DeleteFunc(s.words, func(w word) bool { return w.id == c.ID && w.body != "unhold" })
}

func (s *story) step() {
	s.wait(pick(s, 0, 1, 4, 30, 30, 200))
	switch roll := s.dice.IntN(100); {
	case roll < 34:
		s.sign(s.signer())
	case roll < 46:
		s.comment(s.signer(), pick(s, "please test", "please test", "please test", "please test for el9_amd64_gcc14"))
	case roll < 63:
		s.endRun()
	case roll < 69:
		s.quietUntil = s.now.Unix() + 10
		s.send(s.push(author, tree{pick(s, slices.Sorted(maps.Keys(s.owners))...): pick(s, "1", "2", "3", "")}))
	case roll < 71:
		s.quietUntil = s.now.Unix() + 10
		s.deliver(s.retarget(s.bases[1-slices.Index(s.bases, s.pr.Base)]))
	case roll < 78:
		s.comment(s.signer(), pick(s, "-1", "hold", "unhold", "unhold"))
	case roll < 80:
		s.comment(s.signer(), "ignore tests-rejected with manual-override")
		s.passed[s.pr.Head+s.pr.Base] = s.hasResult()
		s.slackUntil = s.now.Unix() + 5
	case roll < 83:
		s.comment(author, pick(s, "+1", "please test", "unhold", "merge"))
	case roll < 88:
		s.comment(s.signer(), pick(s, s.chatter...))
	case roll < 92:
		s.withdraw()
	case roll < 95:
		s.deliver(labels.Refresh{})
	default:
		s.dice.Shuffle(len(s.late), func(i, j int) { s.late[i], s.late[j] = s.late[j], s.late[i] })
		s.deliver(s.late...)
		s.late = nil
	}
}

func (s *story) hasResult() bool {
	_, ended := s.passed[s.pr.Head+s.pr.Base]
	return ended
}

// objection returns why the pull request must not merge now, or "".
func (s *story) objection() string {
	if v := s.view(); v.Head != s.pr.Head || v.Base != s.pr.Base {
		return "that is not the head"
	}
	if !s.passed[s.pr.Head+s.pr.Base] {
		return "no required run passed"
	}
	if s.held() {
		return "it is on hold"
	}
	for category := range s.signers {
		if len(s.share(category, s.trees[s.pr.Head])) > 0 && !s.approved(category) {
			return category + " has not approved this content"
		}
	}
	return ""
}

func (s *story) held() bool {
	holders := map[string]bool{}
	for _, w := range s.words {
		switch {
		case w.body == "hold":
			holders[w.by] = true
		case w.body == "unhold" && w.by == "coordinator":
			clear(holders)
		case w.body == "unhold":
			delete(holders, w.by)
		}
	}
	return len(holders) > 0
}

// share returns the files that a category answers for.
func (s *story) share(category string, files tree) tree {
	own := maps.Clone(files)
	maps.DeleteFunc(own, func(path, _ string) bool { return category != s.whole && s.owners[path] != category })
	return own
}

// approved tells whether the last word on this very content was an approval.
func (s *story) approved(category string) bool {
	approved := false
	for _, w := range s.words {
		same := w.base == s.pr.Base && maps.Equal(s.share(category, w.saw), s.share(category, s.trees[s.pr.Head]))
		if same && slices.Contains(s.signers[category], w.by) && (w.body == "+1" || w.body == "-1") {
			approved = w.body == "+1"
		}
	}
	return approved
}
