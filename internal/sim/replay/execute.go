package replay

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/standin"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

const (
	executable = "100755"
	// How much of a failed job's log is shown.
	logTailLines = 20
	logTailBytes = 8 << 10
	// maxLogTails bounds the logs that are shown for one step.
	maxLogTails = 5
	// reportWait is how long a runner that is done with its workspace may take to report.
	reportWait = time.Minute
)

// executedJob is a job that ended in a step.
type executedJob struct {
	summary string
	// logTail is empty for a job that passed.
	logTail []string
}

// fitTo gives the runners what a configuration asks of them.
func (p *player) fitTo(configuration *config.Config) error {
	p.runners.fitTo(configuration)
	if p.fleet == nil {
		return nil
	}
	return p.fleet.fitTo(configuration, p.runners.tags)
}

// replaceSecrets keeps a scenario from publishing with a real key. A variable
// that is set in the shell that plays the scenario is taken as meant for it.
func (p *player) replaceSecrets(configuration *config.Config) (err error) {
	for i, secret := range configuration.Secrets {
		if p.options.Execute && os.Getenv(secret.Variable) == "" && err == nil {
			configuration.Secrets[i], err = standin.Secret(secret, p.dir)
		}
	}
	return err
}

// runJobs has the real runners do all the jobs of the runs that have not ended, and tells whether there were any.
// The simulated clock stands still meanwhile, and nothing ends a lease, so only a job's own time limit can cut it short.
func (p *player) runJobs() (worked bool, err error) {
	if p.fleet == nil {
		return false, nil
	}
	for lastProgress, left := time.Now(), -1; ; worked = true {
		runs, err := p.unfinishedRuns()
		if err != nil || len(runs) == 0 {
			return worked, err
		}
		took, err := p.fleet.round(p.ctx)
		if err == nil && !took {
			err = p.endUnserved(runs)
		}
		if err != nil {
			return worked, err
		}
		jobs := unfinishedJobs(runs)
		switch {
		case took || len(jobs) != left:
			lastProgress, left = time.Now(), len(jobs)
		case time.Since(lastProgress) < reportWait && slices.ContainsFunc(jobs, func(j ci.Job) bool { return j.State == ci.StateRunning }):
			time.Sleep(10 * time.Millisecond)
		default:
			return worked, fmt.Errorf("run %d has not ended, and no runner takes or ends its jobs: %s", runs[0].ID, strings.Join(lists.Map(jobs, ci.Job.Name), ", "))
		}
	}
}

func (p *player) unfinishedRuns() ([]ci.Run, error) {
	runs, err := p.runners.runs(p.ctx)
	return slices.DeleteFunc(runs, ci.Run.Ended), err
}

func unfinishedJobs(runs []ci.Run) (jobs []ci.Job) {
	for _, run := range runs {
		jobs = append(jobs, lists.Filter(run.Jobs, func(job ci.Job) bool { return job.State != ci.StateEnded })...)
	}
	return jobs
}

// endUnserved spares the jobs that none of the runners can take their wait for a deadline.
func (p *player) endUnserved(runs []ci.Run) error {
	return p.runners.store.Write(p.ctx, func(tx *store.Tx) (err error) {
		for _, run := range runs {
			err = errors.Join(err, p.server.queue().EndUnserved(tx, run.ID))
		}
		return err
	})
}

// observeJobs notes the real jobs that have ended since the last step.
func (p *player) observeJobs(runs []ci.Run) error {
	for _, run := range runs {
		for _, job := range run.Jobs {
			if p.fleet == nil || job.State != ci.StateEnded || p.seen.jobRounds[job.ID] == job.Round {
				continue
			}
			p.seen.jobRounds[job.ID] = job.Round
			ended := executedJob{summary: describeJob(run, job)}
			if job.Outcome != ci.OutcomePassed {
				var err error
				if ended.logTail, err = p.logTail(job); err != nil {
					return err
				}
			}
			p.step.jobs = append(p.step.jobs, ended)
		}
	}
	return nil
}

func describeJob(run ci.Run, job ci.Job) string {
	name := job.Name()
	switch {
	case run.Owner.IB() != 0:
		name += " of " + run.Variables[ci.VariableIB]
	case run.Owner.Investigated() != 0:
		name += " of an investigation, " + describeCode(run.Checkouts[0])
	case run.Owner.Number != threadNumber:
		name += fmt.Sprintf(" of #%d", run.Owner.Number)
	}
	if job.Detail == "" {
		return fmt.Sprintf("job %s: %s", name, job.Outcome)
	}
	return fmt.Sprintf("job %s: %s: %s", name, job.Outcome, job.Detail)
}

func describeCode(c ci.Checkout) string {
	if len(c.Heads) > 0 {
		return fmt.Sprintf("with #%d", c.Heads[0].PullRequest)
	}
	return fmt.Sprintf("on %.7s of %s", c.BaseSHA, c.BaseBranch)
}

func (p *player) logTail(job ci.Job) ([]string, error) {
	log, err := p.server.queue().OpenLog(job.AttemptID)
	if err != nil {
		return nil, store.IgnoreNotFound(err)
	}
	defer log.Close()
	size, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	tail, err := io.ReadAll(io.NewSectionReader(log, max(size-logTailBytes, 0), logTailBytes))
	lines := strings.Split(strings.TrimRight(strings.ToValidUTF8(string(tail), ""), "\n"), "\n")
	return lists.Map(lines[max(len(lines)-logTailLines, 0):], termtext.Plain), err
}

// failedLogs quotes the end of the log of each job that did not pass.
func (s StepResult) failedLogs() (lines []string) {
	failed := lists.Filter(s.jobs, func(job executedJob) bool { return len(job.logTail) > 0 })
	for _, job := range failed[:min(len(failed), maxLogTails)] {
		lines = append(lines, job.summary+"; its log ends:")
		lines = append(lines, lists.Map(job.logTail, func(line string) string { return strings.TrimSpace("| " + line) })...)
	}
	return lines
}

// isScript tells whether a new file of a scenario is executable.
func (o Options) isScript(content string) bool { return o.Execute && strings.HasPrefix(content, "#!") }
