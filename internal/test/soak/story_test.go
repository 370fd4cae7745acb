package soak

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

type verb int

const (
	push verb = iota
	approve
	reject
	hold
	unhold
	assign
	unassign
	test
	abort
	urgent
	addType
	dropType
	merge
	status
	// trespass is a command from someone who has no right to it.
	trespass
	deleteApproval
	editApproval
	removeSigner
	addStage
)

// act is one thing that a person did.
type act struct {
	verb verb
	// head is the pull request's once the act is done.
	head string

	// category is the one signed, or the one whose file is pushed.
	category string
	// broken marks a push to core that fails the tests.
	broken bool

	by, text string
	comment  int64
	// named marks a command that names its commit.
	named bool
	// workflow tells a test request's run from all others.
	workflow string
	// verdict holds the bot's reactions, if the story has waited for them.
	verdict []string
}

func (a act) isCommand() bool { return a.comment != 0 }

// story is what people do to one pull request. They wait for the bot only before they undermine it.
type story struct {
	t       *testing.T
	cluster *cluster
	pull    *fakegithub.Thread
	dice    *rand.Rand
	// done is what the acts so far come to if the bot takes them all.
	done  *model
	steps int

	mu   sync.Mutex
	acts []act
	// listed is how many acts there were at each of the bot's last two listings of the comments before any merge.
	listed [2]int
}

func openStory(t *testing.T, c *cluster, number int) *story {
	s := &story{t: t, cluster: c, dice: newDice(uint64(number)), done: newModel()}
	opening := []act{{verb: push, category: "core", broken: s.dice.IntN(4) == 0}}
	if number%2 == 0 {
		opening = append(opening, act{verb: push, category: "kernels"})
	}
	files := map[string]string{}
	for _, a := range opening {
		files[pathOf(a.category, number)] = s.content(a)
	}
	var err error
	s.pull, err = c.Repo.OpenPull(fakegithub.NewPull{Number: number, Author: "contributor", Title: "A change", Change: fakegithub.Change{Files: files}})
	must.OK(t, err)
	for _, a := range opening {
		a.head = s.pull.View().Head
		s.record(a)
	}
	return s
}

func pathOf(category string, number int) string { return fmt.Sprintf("%s/%d.txt", category, number) }

func (s *story) content(a act) string {
	s.steps++
	if a.broken {
		return fmt.Sprintln("broken", s.steps)
	}
	return fmt.Sprintln("sound", s.steps)
}

func (s *story) record(a act) {
	s.acts = append(s.acts, a)
	s.done.apply(a)
}

func (s *story) noteListing() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pull.View().State != "merged" {
		s.listed = [2]int{s.listed[1], len(s.acts)}
	}
}

// history returns the acts, and how many of them a merge must have taken into account.
// That goes by the listing before the last, since one may fall between the decision and the call.
func (s *story) history() (acts []act, known int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.acts), s.listed[0]
}

// play wanders, and then takes two in three pull requests towards a merge. Half of those get a last-moment change.
func (s *story) play() {
	for range 3 + s.dice.IntN(7) {
		s.wander()
	}
	if v := underminingOf(s.pull.Number()); v != push {
		s.undermine(v)
	}
	if s.pull.Number()%3 == 0 {
		return
	}
	if s.done.broken {
		s.push("core", false)
	}
	s.say(act{verb: test, by: "tester", named: true})
	s.lift()
	for _, category := range s.done.owners() {
		s.sign(approve, category, true)
	}
	if s.pull.Number()%6 == 1 {
		s.object()
	}
}

func (s *story) lift() {
	for _, holder := range s.done.holders() {
		s.say(act{verb: unhold, by: holder, text: "unhold"})
	}
	if s.done.assigned {
		s.say(act{verb: unassign, by: "core-signer", text: "unassign docs"})
	}
}

// object does something that must stop a merge, unless it comes too late.
func (s *story) object() {
	switch category := pick(s.dice, s.done.owners()...); s.dice.IntN(3) {
	case 0:
		s.push(category, false)
		s.say(act{verb: test, by: "tester", named: true})
	case 1:
		s.sign(reject, category, true)
	default:
		s.say(act{verb: hold, by: "docs-signer", text: "hold"})
	}
}

func (s *story) wander() {
	lead, category := pick(s.dice, "core-signer", "kernels-signer"), pick(s.dice, s.done.owners()...)
	named := s.dice.IntN(3) > 0
	switch roll := s.dice.IntN(100); {
	case roll < 18:
		s.push(pick(s.dice, "core", "core", "kernels"), s.dice.IntN(3) == 0)
	case roll < 40:
		s.say(act{verb: test, by: "tester", named: named})
		time.Sleep(upTo(s.dice, 3*time.Second))
	case roll < 55:
		s.sign(approve, category, named)
	case roll < 60:
		s.sign(reject, category, true)
	case roll < 70 && s.done.holds[lead]:
		s.say(act{verb: unhold, by: lead, text: "unhold"})
	case roll < 70:
		s.say(act{verb: hold, by: lead, text: "hold"})
	case roll < 75 && s.done.assigned:
		s.say(act{verb: unassign, by: lead, text: "unassign docs"})
	case roll < 75:
		s.say(act{verb: assign, by: lead, text: "assign docs"})
	case roll < 79:
		s.say(act{verb: abort, by: "tester", text: "abort"})
	case roll < 86:
		s.say(pick(s.dice, act{verb: urgent, by: lead, text: "urgent"},
			act{verb: addType, by: lead, text: "type bug-fix"}, act{verb: dropType, by: lead, text: "type -bug-fix"}))
	case roll < 91:
		s.say(act{verb: status, by: s.stranger(), text: "status"})
	case roll < 96:
		s.say(act{verb: trespass, by: s.stranger(), text: pick(s.dice, "please test", "merge", "hold")})
	case roll < 97:
		s.say(act{verb: merge, by: lead, text: "merge", named: true})
	default:
		s.check(s.pull.AddLabels("meddler", pick(s.dice, "fully-signed", "tests-approved", "core-approved")))
	}
}

// stranger is new each time, so that each must get exactly one reply.
func (s *story) stranger() string {
	s.steps++
	return fmt.Sprint("stranger-", s.steps)
}

func (s *story) sign(v verb, category string, named bool) {
	text := map[verb]string{approve: "+", reject: "-"}[v] + category
	s.say(act{verb: v, by: category + "-signer", category: category, text: text, named: named})
}

func (s *story) say(a act) {
	s.do(a, func(a *act) (err error) {
		if a.verb == test {
			s.steps++
			a.workflow = fmt.Sprintf("%d.1", s.steps)
			a.text = "please test workflows " + a.workflow
		}
		if a.head = s.done.head; a.named {
			a.text += " at " + a.head
		}
		a.comment, err = s.pull.Comment(a.by, a.text)
		return err
	})
}

func (s *story) push(category string, broken bool) {
	s.do(act{verb: push, category: category, broken: broken && category == "core"}, func(a *act) (err error) {
		a.head, err = s.pull.Push(fakegithub.Change{Files: map[string]string{pathOf(category, s.pull.Number()): s.content(*a)}})
		return err
	})
}

// do draws its pause even on a merged pull request, so that the seed alone sets the story.
func (s *story) do(a act, perform func(*act) error) {
	pause := upTo(s.dice, 800*time.Millisecond)
	if s.pull.View().State == "merged" {
		return
	}
	time.Sleep(pause)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.check(perform(&a))
	// A push that lost the race with the merge is not part of the pull request.
	if a.head == s.pull.View().Head {
		s.record(a)
	}
}

func (s *story) check(err error) {
	if err != nil {
		s.t.Errorf("#%d: %v", s.pull.Number(), err)
	}
}
