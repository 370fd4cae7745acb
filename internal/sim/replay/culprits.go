package replay

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/culprit"
	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
)

// answer is what a search found: the number of a pull request, or else one of answerKinds.
type answer string

// answerKinds go from the one that says least. A pull request comes after them all.
var answerKinds = []answer{answer(culprit.None), answer(culprit.Undecided), answer(culprit.Environment)}

func (a answer) number() (int, bool) {
	n, err := strconv.Atoi(string(a))
	return n, err == nil && n > 0
}

// MarshalJSON writes a number as one.
func (a answer) MarshalJSON() ([]byte, error) {
	if n, is := a.number(); is {
		return []byte(toJSON(n)), nil
	}
	return []byte(toJSON(string(a))), nil
}

func (a answer) weight() int {
	if _, is := a.number(); is {
		return len(answerKinds)
	}
	return slices.Index(answerKinds, a)
}

func answerOf(c culprit.Case) answer {
	switch found, blamed := c.Culprit(); {
	case !blamed:
		return answer(c.Finding.Kind)
	case found.PullRequest == 0:
		return answer(culprit.Undecided)
	default:
		return answer(strconv.Itoa(found.PullRequest))
	}
}

// search names that for one failure of a build.
type search struct {
	run  int64
	job  ci.JobKey
	test string
}

// observeCulprits notes the searches that have ended since the last step.
func (p *player) observeCulprits(runs []ci.Run) error {
	for _, run := range runs {
		if run.Owner.IB() == 0 {
			continue
		}
		i, err := store.Get(p.ctx, p.runners.store, func(tx *store.Tx) (culprit.Investigation, error) { return baseline.InvestigationOf(tx, run.ID) })
		if err != nil {
			return err
		}
		for _, c := range i.Cases() {
			if key := (search{run.ID, c.Group.JobKey, c.Test}); c.Finding != nil && !p.seen.searches[key] {
				p.seen.searches[key] = true
				p.step.noteFinding(c)
			}
		}
	}
	return nil
}

// noteFinding keeps the answer that says most of a test that several jobs run.
func (o *observation) noteFinding(c culprit.Case) {
	o.findings = append(o.findings, cmp.Or(c.Test, "the failure")+" in "+c.Group.Name()+": "+wording.Search(c, func(name string) string { return name }))
	if found := answerOf(c); c.Test != "" && found.weight() > o.Culprits[c.Test].weight() {
		o.Culprits[c.Test] = found
	}
}

func (e *expectation) culprits() map[string]answer {
	wanted := map[string]answer{}
	for test, written := range e.Culprits {
		wanted[test] = answer(written.V)
	}
	return wanted
}

func (e *expectation) checkCulprits(c *checker) {
	for _, written := range e.Culprits {
		if answer(written.V).weight() < 0 {
			c.Add(written.Pos, strconv.Quote(written.V)+" is not a culprit", "write a pull request's number, none, environment or undecided")
		}
	}
}
