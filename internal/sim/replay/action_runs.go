package replay

import (
	"fmt"
	"slices"
)

type finishAction struct {
	Result  text        `yaml:"result,short"`
	Step    number      `yaml:"step"`
	Results testResults `yaml:"results"`
	Numbers jobNumbers  `yaml:"numbers"`
}

func (a *finishAction) check(c *checker) {
	c.needPull()
	c.needMadeUpJobs()
	checkResult(c, &a.Result)
	c.earlier(a.Step)
	checkNumbers(c, a.Numbers)
}

func checkResult(c *checker, result *text) {
	c.need("result", result.V != "")
	c.choice(result, "result", success, failure)
}

func (a *finishAction) do(p *player) error {
	end := ending{a.Result.V, a.Results, a.Numbers}
	if a.Step.Set {
		return p.endRun(p.runRequestedAt(a.Step.V), end)
	}
	return p.endRun(p.latestRun(func(t trace) int64 { return t.run }), end)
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
	c.needMadeUpJobs()
	checkResult(c, &a.Result)
}

func (a *precheckAction) do(p *player) error {
	return p.endRun(p.latestRun(func(t trace) int64 { return t.precheck }), ending{result: a.Result.V})
}

func (a *precheckAction) String() string { return "the pre-check ends in " + a.Result.V }

type restartAction struct{}

func (*restartAction) check(*checker)     {}
func (*restartAction) do(p *player) error { return p.server.restart(p.ctx) }
func (*restartAction) String() string     { return "the server restarts" }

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
func (p *player) endRun(id int64, end ending) error {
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
	endings, err := end.ofJobs(run)
	if err != nil {
		return err
	}
	return p.runners.finish(p.ctx, id, endings)
}
