package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cmsbot/shadow"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// fleet is what can take jobs now.
type fleet struct {
	runners   []queue.Runner
	launchers []queue.Launcher
	pauses    []store.Pause
}

func readFleet(ctx context.Context, database string) (f fleet, err error) {
	s, err := store.Open(ctx, database, store.Options{})
	if err != nil {
		return fleet{}, err
	}
	q := queue.New(queue.Options{Store: s})
	err = s.Read(ctx, func(tx *store.Tx) error {
		var errs [3]error
		f.runners, errs[0] = q.Runners(tx)
		f.launchers, errs[1] = queue.Launchers(tx)
		f.pauses, errs[2] = tx.Pauses()
		return errors.Join(errs[:]...)
	})
	f.runners = slices.DeleteFunc(f.runners, func(r queue.Runner) bool { return !r.Live || r.Drained })
	return f, errors.Join(err, s.Close())
}

func (e *checker) checkRunners(ctx context.Context, report reporter) {
	if shadow.Covers(e.config.Repositories) {
		report(OK, "none is needed while every repository is in shadow", "")
		return
	}
	if !hasStages(e.config) {
		report(OK, "none is needed, as Jenkins carries out every pipeline", "")
		return
	}
	f, err := readFleet(ctx, e.Database)
	switch {
	case err != nil:
		report(Fault, err.Error(), fixDatabase)
		return
	case len(f.runners)+len(f.launchers) == 0:
		report(Fault, "no runner or launcher takes jobs", "make a token with `pleasetest token create NAME` and start `pleasetest runner`; `pleasetest runner list` shows drained ones")
	default:
		report(OK, fmt.Sprintf("runners: %d, launchers: %d", len(f.runners), len(f.launchers)), "")
	}
	f.checkMachines(report)
	for _, flavour := range e.config.GPUs.Flavours {
		name := flavour.Name
		start := "start a runner on a machine with that card, which `pleasetest runner probe` checks, or take it out of gpus"
		switch pause := slices.IndexFunc(f.pauses, func(p store.Pause) bool { return p.Flavour == name }); {
		case pause >= 0:
			report(Warning, name+" is paused: "+f.pauses[pause].Reason, "pleasetest flavour resume "+name)
		case f.has(name):
			report(OK, name+" has a runner or a launcher", "")
		case len(f.launchers) > 0:
			report(Warning, name+" has no runner, and no launcher has started one for it yet", "give a launcher --flavour "+name+" if none has it, or "+start)
		case flavour.OnDemand:
			report(Warning, name+", which is on demand, has no runner with a healthy card", start)
		default:
			report(Fault, name+" has no runner with a healthy card", start)
		}
	}
}

// checkMachines names the runners with a full disk, and those that cannot limit their jobs. Like ones share a line.
func (f fleet) checkMachines(report reporter) {
	full := Fault
	if len(f.launchers) > 0 || slices.ContainsFunc(f.runners, func(r queue.Runner) bool { return !r.DiskFull }) {
		full = Warning
	}
	var lacks []protocol.Unlimited
	names := map[protocol.Unlimited][]string{}
	for _, r := range f.runners {
		if r.DiskFull {
			report(full, "runner "+r.Name+" takes no jobs: "+strings.Join(r.Problems, "; "),
				"make room on that disk, or give the runner another --work-dir; it comes back by itself")
		}
		for _, lack := range r.Unlimited {
			if names[lack] = append(names[lack], r.Name); len(names[lack]) == 1 {
				lacks = append(lacks, lack)
			}
		}
	}
	for _, lack := range lacks {
		const shown = 5
		on := strings.Join(names[lack][:min(len(names[lack]), shown)], ", ")
		if more := len(names[lack]) - shown; more > 0 {
			on += fmt.Sprintf(" and %d more", more)
		}
		report(Warning, "on "+on+", "+lack.Problem, lack.Fix)
	}
}

// hasStages tells whether some pipeline in use is for runners.
func hasStages(c *config.Config) bool {
	used := lists.Map(c.IntegrationBuilds, func(build *config.IntegrationBuild) *config.Pipeline { return build.Pipeline })
	for _, r := range c.Repositories {
		for _, branch := range r.Branches {
			if branch.TakesPullRequests() {
				used = append(used, branch.Pipeline, branch.Precheck)
			}
		}
	}
	return slices.ContainsFunc(used, func(p *config.Pipeline) bool { return p != nil && p.Jenkins == nil })
}

func (f fleet) has(flavour string) bool {
	usable := func(c protocol.Card) bool { return c.Problem == "" && strings.EqualFold(c.Flavour, flavour) }
	return slices.ContainsFunc(f.runners, func(r queue.Runner) bool { return slices.ContainsFunc(r.Cards, usable) }) ||
		slices.ContainsFunc(f.launchers, func(l queue.Launcher) bool { return slices.Contains(l.Flavours, flavour) })
}
