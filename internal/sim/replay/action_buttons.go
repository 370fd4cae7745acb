package replay

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

type retargetAction struct {
	Base string `yaml:"base,short"`
	By   text   `yaml:"by"`
}

func (a *retargetAction) check(c *checker) {
	c.needPull()
	c.by(&a.By, c.scenario.Author.V)
	a.Base = strings.TrimSpace(a.Base)
	c.need("base", a.Base != "")
}

func (a *retargetAction) do(p *player) error { return p.thread.Retarget(a.By.V, a.Base) }
func (a *retargetAction) String() string     { return a.By.V + " changes the base to " + a.Base }

type readyAction struct {
	By text `yaml:"by"`
}

func (a *readyAction) check(c *checker) {
	c.needPull()
	c.by(&a.By, c.scenario.Author.V)
}

func (a *readyAction) do(p *player) error { return p.thread.MarkReady(a.By.V) }
func (a *readyAction) String() string     { return a.By.V + " marks it ready for review" }

type draftAction readyAction

func (a *draftAction) check(c *checker)   { (*readyAction)(a).check(c) }
func (a *draftAction) do(p *player) error { return p.thread.ConvertToDraft(a.By.V) }
func (a *draftAction) String() string     { return a.By.V + " turns it into a draft" }

var stateVerbs = map[string]string{stateOpen: "reopens", stateClosed: "closes", stateMerged: "merges"}

type buttonAction struct {
	By    text `yaml:"by"`
	State text `yaml:"state"`
}

func (a *buttonAction) check(c *checker) {
	c.needThread()
	c.by(&a.By, "")
	c.need("state", a.State.V != "")
	if c.choice(&a.State, "state", stateOpen, stateClosed, stateMerged); a.State.V == stateMerged {
		c.needPull()
	}
}

func (a *buttonAction) do(p *player) error { return press(p.thread, a.By.V, a.State.V) }
func (a *buttonAction) String() string     { return a.By.V + " " + stateVerbs[a.State.V] + " it on GitHub" }

// press brings a thread into a state with GitHub's own buttons.
func press(thread *fakegithub.Thread, by, state string) error {
	switch state {
	case thread.View().State:
		return nil
	case stateOpen:
		return thread.Reopen(by)
	case stateClosed:
		return thread.Close(by)
	}
	return thread.Merge(by, "")
}

func (o *otherPull) name() string { return fmt.Sprintf("%s#%d", o.Repo.V, o.Number) }

func (o *otherPull) is(other otherPull) bool { return strings.EqualFold(o.name(), other.name()) }

func (o *otherPull) check(c *checker) {
	c.checkOther(o)
	c.need("state", o.State.V != "")
	if !slices.ContainsFunc(c.scenario.Others, o.is) {
		c.refuse("names "+o.name()+", which the scenario does not have", `list it under "others"`)
	}
}

func (o *otherPull) do(p *player) error {
	return press(p.world.github.Repo(o.Repo.V).Thread(o.Number), fakegithub.AdminLogin, o.State.V)
}

func (o *otherPull) String() string { return "someone " + stateVerbs[o.State.V] + " " + o.name() }

type labelAction struct {
	By     text     `yaml:"by"`
	Add    []string `yaml:"add"`
	Remove []string `yaml:"remove"`
}

func (a *labelAction) check(c *checker) {
	c.needThread()
	c.by(&a.By, "")
}

func (a *labelAction) do(p *player) error {
	for _, name := range a.Remove {
		if !slices.Contains(p.thread.View().Labels, name) {
			p.note("there was no label " + name + " to remove")
		} else if err := p.thread.RemoveLabel(a.By.V, name); err != nil {
			return err
		}
	}
	if len(a.Add) == 0 {
		return nil
	}
	return p.thread.AddLabels(a.By.V, a.Add...)
}

func (a *labelAction) String() string {
	return a.By.V + " changes labels: " + labelChanges(a.Remove, a.Add)
}

type rerunAction struct {
	By text `yaml:"by,short"`
}

func (a *rerunAction) check(c *checker) {
	c.needPull()
	c.by(&a.By, "")
}

func (a *rerunAction) do(p *player) error {
	checks := p.thread.CheckRuns()
	if len(checks) == 0 {
		return errors.New("the head has no check run to re-run")
	}
	return p.world.repo.Rerun(a.By.V, checks[len(checks)-1].ID)
}

func (a *rerunAction) String() string { return a.By.V + " presses Re-run on the check" }
