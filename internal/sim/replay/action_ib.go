package replay

import (
	"fmt"
	"slices"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

type ibAction struct {
	Results testResults `yaml:"results"`
	Numbers jobNumbers  `yaml:"numbers"`

	executed bool
}

func (a *ibAction) check(c *checker) {
	checkNumbers(c, a.Numbers)
	if a.executed = c.execute; len(a.Results)+len(a.Numbers) > 0 {
		c.needMadeUpJobs()
	}
	if len(c.configuration.IntegrationBuilds) == 0 {
		c.refuse("needs an integration build, and the configuration has none", `add "integration_builds" to it, or remove the step`)
	}
}

func (a *ibAction) String() string {
	if a.executed {
		return "the base's integration build runs"
	}
	return "the base moves on, and its integration build runs"
}

func (a *ibAction) do(p *player) error {
	base := p.base()
	definitions := slices.DeleteFunc(slices.Clone(p.world.configuration.IntegrationBuilds), func(d *config.IntegrationBuild) bool {
		return !d.Builds(p.world.policy.Name, base)
	})
	if len(definitions) == 0 {
		return fmt.Errorf("no integration build takes in %s of %s", base, p.world.policy.Name)
	}
	if !a.executed {
		file := fmt.Sprintf("upstream-%d.txt", len(p.traces)-1)
		if _, err := p.world.repo.Commit(base, fakegithub.Change{Files: map[string]string{file: "another change\n"}}); err != nil {
			return err
		}
	}
	var builds []ib.Build
	err := p.runners.store.Write(p.ctx, func(tx *store.Tx) (err error) {
		builds, err = ib.Trigger(tx, definitions, "replay")
		return err
	})
	if err != nil {
		return err
	}
	// The previous step's delivery mode does not apply to this one.
	p.webhooks.mode = ""
	if err := p.runUntilIdle(); err != nil {
		return err
	}
	for _, build := range builds {
		if err := a.finish(p, build.ID); err != nil {
			return fmt.Errorf("integration build %s: %w", build.Name, err)
		}
	}
	return nil
}

func (a *ibAction) finish(p *player, id int64) error {
	build, err := store.Get(p.ctx, p.runners.store, func(tx *store.Tx) (ib.Build, error) { return ib.ByID(tx, id) })
	if err != nil {
		return err
	}
	if build.RunID == 0 {
		return fmt.Errorf("it is %s: %s", build.State, build.Detail)
	}
	p.note("integration build: " + build.Name)
	if a.executed {
		return nil
	}
	return p.endRun(build.RunID, ending{success, a.Results, a.Numbers})
}
