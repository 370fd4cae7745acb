package replay

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

type landAction struct {
	Number number `yaml:"number"`
	Files  files  `yaml:"files"`
	Title  string `yaml:"title"`
	Author text   `yaml:"author"`
}

func (a *landAction) check(c *checker) {
	c.need("number", a.Number.Set)
	c.within(a.Number, "number", 1, maxNumber)
	c.need("files", len(a.Files) > 0)
	c.by(&a.Author, otherAuthor)
	a.Title = cmp.Or(a.Title, "Another change")
	landed := otherPull{Repo: c.scenario.Repo, Number: a.Number.V}
	if a.Number.V == threadNumber || slices.ContainsFunc(c.scenario.Others, landed.is) || lands(c.scenario.Steps.V[:c.index], a.Number.V) {
		c.Add(a.Number.Pos, landed.name()+" exists already", fmt.Sprintf("give it another number; the one under test is %d", threadNumber))
	}
}

func (a *landAction) do(p *player) error {
	base := p.base()
	change := p.change(a.Files, base, base)
	change.Restore, change.Message = nil, a.Title
	pull, err := p.world.repo.OpenPull(fakegithub.NewPull{Number: a.Number.V, Author: a.Author.V, Title: a.Title, Base: base, Change: change})
	if err != nil {
		return err
	}
	return pull.Merge(fakegithub.AdminLogin, "")
}

func (a *landAction) String() string {
	return fmt.Sprintf("#%d by %s is merged untested%s", a.Number.V, a.Author.V, listPaths(a.Files))
}

func lands(steps []*step, number int) bool {
	return slices.ContainsFunc(steps, func(s *step) bool { return s.Land.Set && s.Land.V.Number.V == number })
}

// cancelLandedRuns keeps a pull request of a land step untested, though its opening may have started a run.
func (p *player) cancelLandedRuns() (cancelled bool, err error) {
	steps := p.scenario.Steps.V[:len(p.traces)]
	if !slices.ContainsFunc(steps, func(s *step) bool { return s.Land.Set }) {
		return false, nil
	}
	runs, err := p.unfinishedRuns()
	runs = slices.DeleteFunc(runs, func(run ci.Run) bool {
		return run.Owner.RepositoryID != p.world.repo.ID() || !lands(steps, run.Owner.Thread())
	})
	for i := 0; i < len(runs) && err == nil; i++ {
		err = p.runners.store.Write(p.ctx, func(tx *store.Tx) error { return p.server.queue().Cancel(tx, runs[i].Owner, "merged untested") })
	}
	return len(runs) > 0, err
}
