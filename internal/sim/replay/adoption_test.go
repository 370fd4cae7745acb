package replay

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/examples"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/cmsbot"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// The scenarios record cms-bot's labels, so each step leaves a thread as cms-bot would have. An adoption
// there throws the bot's state away. It must change no label, and the rest of the scenario must still hold.
func TestAdoptionBetweenTheStepsChangesNothing(t *testing.T) {
	beside := string(examples.CMS) + "\ncms_bot: {account: old-bot}\n"
	plain, unadopted, shadowed := parseConfig(t, examples.CMS), parseConfig(t, []byte(beside)), parseConfig(t, []byte(beside+"shadow: true\n"))
	for _, area := range []string{"assign-", "hold-", "limit-many-c", "open-", "push-", "sign-s", "test-ignore-f", "test-with-r"} {
		for _, path := range glob(t, "testdata/cms/"+area+"*.json") {
			t.Run(nameOfFile(path), func(t *testing.T) {
				t.Parallel()
				s, err := load(path, Options{Config: plain})
				must.OK(t, err)
				p := newPlayer(t.Context(), s)
				defer func() { must.OK(t, p.close()) }()
				must.OK(t, p.setUp(Options{Config: plain}))
				p.world.github.AddUser("old-bot")
				token := must.Get(p.runners.queue.CreateToken(p.ctx, queue.TokenSpec{Name: "admin", Role: queue.RoleAdmin}))
				for i, step := range s.Steps.V {
					p.clock.set(p.nextStepAt)
					p.nextStepAt = p.nextStepAt.Add(defaultGap)
					if must.OK(t, p.playStep(step)); len(p.step.unmet)+len(p.step.faults) > 0 {
						t.Fatalf("step %d: %v %v", i, p.step.unmet, p.step.faults)
					}
					if !isAtRest(t, p) {
						continue
					}
					unanswered := adoptAgain(t, p, api.NewClient(publicURL, token, &p.server), shadowed, unadopted)
					if got := p.thread.View().Labels; !slices.Equal(got, p.step.Labels) || len(unanswered) > 0 {
						t.Fatalf("adopting after step %d made %v of %v, and found unanswered %v", i, got, p.step.Labels, unanswered)
					}
				}
			})
		}
	}
}

// isAtRest is false while a run goes on or waits, since shadow would cancel it.
func isAtRest(t *testing.T, p *player) bool {
	t.Helper()
	runs, err := p.runners.runs(p.ctx)
	must.OK(t, err)
	return !slices.ContainsFunc(runs, func(r ci.Run) bool { return !r.Ended() }) && !slices.Contains(p.step.Labels, "tests-started")
}

// adoptAgain loads some configurations and adopts the scenario's repositories. It returns what it found unanswered.
func adoptAgain(t *testing.T, p *player, admin *api.Client, configurations ...*config.Config) []api.Finding {
	t.Helper()
	p.clock.set(p.clock.Now().Add(time.Minute))
	for _, c := range configurations {
		must.OK(t, p.server.bot.Reload(p.ctx, c))
	}
	names := []string{p.scenario.Repo.V}
	for _, other := range p.scenario.Others {
		if p.world.configuration.Repository(other.Repo.V) != nil {
			names = append(names, other.Repo.V)
		}
	}
	for _, name := range sortedSet(names) {
		_, err := api.Call[api.Adoption](p.ctx, admin, http.MethodPost, "adoptions/"+name, nil)
		must.OK(t, err)
	}
	must.OK(t, p.runUntilIdle())
	report, err := api.Call[api.AdoptedThread](p.ctx, admin, http.MethodGet, fmt.Sprint("adoptions/", p.scenario.Repo.V, "/", p.thread.Number()), nil)
	must.OK(t, err)
	return slices.DeleteFunc(report.Findings, func(f api.Finding) bool { return f.Outcome != cmsbot.Unanswered })
}
