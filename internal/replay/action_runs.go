package replay

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/queue"
)

type finishAction struct {
	Result  text        `yaml:"result,short"`
	Step    number      `yaml:"step"`
	Results testResults `yaml:"results"`
}

func (a *finishAction) check(c *checker) {
	c.needPull()
	checkResult(c, &a.Result)
	c.earlier(a.Step)
}

func checkResult(c *checker, result *text) {
	c.need("result", result.V != "")
	c.choice(result, "result", success, failure)
}

func (a *finishAction) do(p *player) error {
	if a.Step.Set {
		return p.endRun(p.runRequestedAt(a.Step.V), a.Result.V, a.Results)
	}
	return p.endRun(p.latestRun(func(t trace) int64 { return t.run }), a.Result.V, a.Results)
}

func (a *finishAction) String() string {
	if a.Step.Set {
		return fmt.Sprintf("the run of step %d ends in %s", a.Step.V, a.Result.V)
	}
	return "the run ends in " + a.Result.V
}

type precheckAction struct {
	Result text `yaml:"result,short"`
}

func (a *precheckAction) check(c *checker) {
	c.needPull()
	checkResult(c, &a.Result)
}

func (a *precheckAction) do(p *player) error {
	return p.endRun(p.latestRun(func(t trace) int64 { return t.precheck }), a.Result.V, nil)
}

func (a *precheckAction) String() string { return "the pre-check ends in " + a.Result.V }

type restartAction struct{}

func (*restartAction) check(*checker)     {}
func (*restartAction) do(p *player) error { return p.server.restart(p.ctx) }
func (*restartAction) String() string     { return "the server restarts" }

type ibAction struct {
	Results testResults `yaml:"results"`
}

func (*ibAction) check(c *checker) {
	c.refuse("is unsupported: this version runs no integration builds", "remove the step")
}

func (*ibAction) do(*player) error { return errUnsupported }
func (*ibAction) String() string   { return "an integration build runs" }

func (p *player) latestRun(of func(trace) int64) int64 {
	for _, t := range slices.Backward(p.traces) {
		if id := of(t); id != 0 {
			return id
		}
	}
	return 0
}

// runRequestedAt also finds a run that started later than its step, because it
// waited for the pre-check or for a late webhook.
func (p *player) runRequestedAt(index int) int64 {
	steps := p.scenario.Steps.V
	for i := index; i < len(p.traces); i++ {
		if id := p.traces[i].run; id != 0 {
			if i == index || steps[i].CodeChecks.Set || i == index+1 && steps[index].Deliver.V == deliverLate {
				return id
			}
			break
		}
	}
	return 0
}

// endRun does nothing if there is no run to end: whether there should be one is
// for the expectations to say.
func (p *player) endRun(id int64, result string, results testResults) error {
	if id == 0 {
		p.note("there was no such run to end")
		return nil
	}
	run, err := p.runners.run(p.ctx, id)
	if err != nil {
		return err
	}
	if run.Ended() {
		p.note(fmt.Sprintf("that run had already ended (%s)", run.Outcome))
		return nil
	}
	failures, err := failuresOf(run, result, results)
	if err != nil {
		return err
	}
	return p.runners.finish(p.ctx, id, failures)
}

// failuresOf chooses the jobs that fail, and gives each one's log by its id.
func failuresOf(run queue.Run, result string, results testResults) (map[int64]string, error) {
	failures := map[int64]string{}
	for _, flavour := range slices.Sorted(maps.Keys(results)) {
		onFlavour := func(job queue.Job) bool { return job.Flavour != "" && strings.EqualFold(job.Flavour, flavour) }
		if !slices.ContainsFunc(run.Jobs, onFlavour) {
			return nil, fmt.Errorf("the results name %q, and the run has no job on that flavour", flavour)
		}
		if job, ok := lastUnfinished(run, onFlavour); ok && failureLog(results[flavour]) != "" {
			failures[job.ID] = failureLog(results[flavour])
		}
	}
	if result == failure && len(failures) == 0 {
		job, ok := lastUnfinished(run, func(job queue.Job) bool { return job.Flavour == "" })
		if !ok || job.Optional {
			job, _ = lastUnfinished(run, func(queue.Job) bool { return true })
		}
		failures[job.ID] = "the scenario made this job fail\n"
	}
	return failures, nil
}

// lastUnfinished prefers a job that can fail the run. Being last, it holds up the fewest others.
func lastUnfinished(run queue.Run, fits func(queue.Job) bool) (last queue.Job, found bool) {
	for _, job := range run.Jobs {
		if job.State != queue.StateEnded && fits(job) && (!found || last.Optional || !job.Optional) {
			last, found = job, true
		}
	}
	return last, found
}

func failureLog(tests map[string]*string) string {
	var log strings.Builder
	for _, name := range slices.Sorted(maps.Keys(tests)) {
		if message := tests[name]; message != nil {
			fmt.Fprintf(&log, "%s: %s\n", name, *message)
		}
	}
	return log.String()
}
