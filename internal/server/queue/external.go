package queue

import (
	"cmp"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

const (
	defaultExternalTimeout = 24 * time.Hour
	// maxExternalJobs bounds the stages that one run can be told of.
	maxExternalJobs = 200
	maxStageBytes   = 100
	maxLinkBytes    = 500
	// externalGrace is the time to read what an external run came to while the server was down.
	externalGrace = 5 * time.Minute
)

var (
	errNotForExecutor = errors.New("only a pull request's or an integration build's run can be left to " + ci.Executor)
	// errNotExternal means that the run's jobs are for runners.
	errNotExternal = errors.New("the run is not carried out by " + ci.Executor)
	// ErrRunEnded means that it is too late to add to a run.
	ErrRunEnded = errors.New("the run has ended")
	// ErrTooManyJobs means that a run has maxExternalJobs already.
	ErrTooManyJobs = errors.New("the run has too many stages")
)

func externalTimeout(e *ci.External) time.Duration { return cmp.Or(e.Timeout, defaultExternalTimeout) }

// ExternalStage is what the external executor reports of one stage of an external run.
type ExternalStage struct {
	ci.JobKey
	// Outcome is empty while it runs. OutcomeSkipped adds no job, and only takes back one that there is.
	Outcome     ci.Outcome
	Detail, URL string
}

// ExternalEnd is what an external run came to.
type ExternalEnd struct {
	// Outcome is OutcomeCancelled for a run that leaves no verdict.
	Outcome ci.Outcome
	Detail  string
	// ResultText is the external executor's own account. It is text from outside, which the caller has bounded.
	ResultText string
}

func startExternal(tx *store.Tx, runID int64, external *ci.External) error {
	return tx.SaveExternalRun(store.ExternalRun{RunID: runID, DeadlineAt: tx.Now().Add(externalTimeout(external))})
}

func externalOf(run store.Run) (*ci.External, error) {
	spec, err := specOf(run)
	if err == nil && spec.External == nil {
		err = errNotExternal
	}
	return spec.External, err
}

func (q *Queue) lockExternal(tx *store.Tx, runID int64) (*lockedRun, error) {
	p, err := q.lock(tx, runID)
	if err != nil {
		return nil, err
	}
	if _, err = externalOf(p.run); err == nil && p.run.Outcome != "" {
		err = ErrRunEnded
	}
	return p, err
}

// ReportStages brings the jobs of an unfinished external run up to date. It never ends the
// run, and passes over new stages beyond maxExternalJobs. The owner is not told.
func (q *Queue) ReportStages(tx *store.Tx, runID int64, stages []ExternalStage) error {
	p, err := q.lockExternal(tx, runID)
	if err != nil {
		return err
	}
	for _, stage := range stages {
		if stage.Outcome == ci.OutcomeSkipped && p.jobNamed(stage.JobKey) == nil {
			continue
		}
		j, err := p.externalJob(stage.JobKey)
		if errors.Is(err, ErrTooManyJobs) {
			continue
		} else if err != nil {
			return err
		}
		j.report(stage, p.run.Round, tx.Now())
	}
	if len(p.jobs) > 0 {
		// The remark was about the wait for the first of them.
		p.run.Detail = ""
	}
	return p.storeChanges()
}

func (j *job) report(stage ExternalStage, round int, now time.Time) {
	if restarted := stage.Outcome == "" && j.is(ci.StateEnded) && j.Result != ""; restarted {
		// Its reports tell nothing of what it comes to now.
		j.AttemptID = 0
	}
	j.Detail, j.Result = safetext.OneLine(stage.Detail, protocol.MaxDetailBytes), encode(jobResult{URL: webLink(stage.URL)})
	switch {
	case stage.Outcome == "" && !j.is(ci.StateRunning):
		j.State, j.Outcome, j.Round, j.StartedAt, j.EndedAt = string(ci.StateRunning), "", round, now, never
	case stage.Outcome != "" && !j.endedAs(stage.Outcome):
		j.Round = round
		j.end(stage.Outcome, j.Detail, now)
	}
}

// webLink returns an http(s) address in a form that cannot break out of a link, or "".
func webLink(address string) string {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.ContainsAny(u.Host, `<>"'()`) {
		return ""
	}
	link := linkEscapes.Replace(u.String())
	if len(link) > maxLinkBytes || link != safetext.OneLine(link, maxLinkBytes) {
		return ""
	}
	return link
}

var linkEscapes = strings.NewReplacer(" ", "%20", "(", "%28", ")", "%29", "<", "%3C", ">", "%3E", "|", "%7C", `\`, "%5C", `"`, "%22", "`", "%60", "@", "%40")

// cleanKey makes a key that came from outside fit to store.
func cleanKey(key ci.JobKey) ci.JobKey {
	return ci.JobKey{Stage: safetext.OneLine(key.Stage, maxStageBytes), Flavour: safetext.OneLine(key.Flavour, maxStageBytes)}
}

func (p *lockedRun) jobNamed(key ci.JobKey) *job {
	key = cleanKey(key)
	found, _ := lists.Find(p.jobs, func(j *job) bool { return j.JobKey == key })
	return found
}

// externalJob finds a stage's job, or adds it.
func (p *lockedRun) externalJob(key ci.JobKey) (*job, error) {
	if j := p.jobNamed(key); j != nil {
		return j, nil
	}
	if len(p.jobs) >= maxExternalJobs {
		return nil, ErrTooManyJobs
	}
	row := store.Job{
		RunID: p.run.ID, JobKey: cleanKey(key),
		State: string(ci.StateWaiting), Round: p.run.Round, Priority: priorityOf(p.run.Urgent), Position: p.run.Position,
	}
	err := p.tx.AddJob(row)
	if err == nil {
		row.ID, err = p.tx.JobIDOf(row.RunID, row.JobKey)
	}
	j := &job{Job: row, stored: row}
	p.jobs = append(p.jobs, j)
	return j, err
}

// AttachResults gives a stage of an unfinished external run what its reports came to, in place of any
// earlier ones, and returns its job. A stage that the external executor has given no status ends as its reports say.
// The results must be clean.
func (q *Queue) AttachResults(tx *store.Tx, runID int64, key ci.JobKey, results report.Results) (jobID int64, err error) {
	p, err := q.lockExternal(tx, runID)
	if err != nil {
		return 0, err
	}
	j, err := p.externalJob(key)
	if err != nil {
		return 0, err
	}
	outcome, fault := ci.OutcomePassed, safetext.OneLine(results.Fault(key.UsesGPU()), protocol.MaxDetailBytes)
	if fault != "" {
		outcome = ci.OutcomeFailed
	}
	if hasStatus := j.Result != ""; !hasStatus {
		j.end(outcome, fault, tx.Now())
	}
	if j.AttemptID == 0 {
		if j.AttemptID, err = addExternalAttempt(tx, j); err != nil {
			return 0, err
		}
	}
	return j.ID, errors.Join(saveResults(tx, j.AttemptID, results), p.storeChanges())
}

// addExternalAttempt adds one that only holds results. It has no start, and so counts as no wait in a queue.
func addExternalAttempt(tx *store.Tx, j *job) (id int64, err error) {
	j.Epoch++
	attempt := store.Attempt{JobID: j.ID, RunID: j.RunID, Epoch: j.Epoch, Reported: true, EndedAt: tx.Now()}
	if attempt.ID, err = tx.AddAttempt(attempt); err != nil {
		return 0, err
	}
	return attempt.ID, tx.SaveAttempt(attempt)
}

// EndExternal ends an external run and its unfinished jobs, and tells its owner.
func (q *Queue) EndExternal(tx *store.Tx, runID int64, end ExternalEnd) error {
	p, err := q.lockExternal(tx, runID)
	if err != nil {
		return err
	}
	return p.endExternal(end)
}

func (p *lockedRun) endExternal(end ExternalEnd) error {
	now, detail := p.tx.Now(), safetext.OneLine(end.Detail, protocol.MaxDetailBytes)
	for _, j := range p.jobs {
		switch {
		case j.is(ci.StateEnded):
		case end.Outcome == ci.OutcomeTimedOut || end.Outcome == ci.OutcomeCancelled:
			j.end(end.Outcome, detail, now)
		default:
			j.end(ci.OutcomeSkipped, ci.Executor+" did not report its end", now)
		}
	}
	p.run.Outcome, p.run.Detail, p.run.EndedAt = string(end.Outcome), detail, now
	text := strings.ReplaceAll(strings.ToValidUTF8(end.ResultText, "\uFFFD"), "\x00", "")
	if err := errors.Join(p.storeChanges(), p.tx.SaveExternalRun(store.ExternalRun{RunID: p.run.ID, ResultText: text})); err != nil {
		return err
	}
	return p.queue.changed(p.tx, p.run, true)
}

// Reopen starts a new round of an external run that has ended, with a new deadline.
func (q *Queue) Reopen(tx *store.Tx, runID int64) error {
	p, err := q.lock(tx, runID)
	if err != nil {
		return err
	}
	external, err := externalOf(p.run)
	if err != nil || p.run.Outcome == "" {
		return err
	}
	p.run.Round++
	p.run.Outcome, p.run.Detail, p.run.EndedAt = "", "", never
	return errors.Join(tx.SaveRun(p.run), startExternal(tx, runID, external))
}

func (q *Queue) endOverdueExternal(tx *store.Tx, runID int64) error {
	p, err := q.lock(tx, runID)
	if err != nil {
		return err
	}
	row, err := tx.ExternalRunByID(runID)
	if err != nil || row.DeadlineAt.IsZero() || row.DeadlineAt.After(tx.Now()) {
		return err
	}
	external, err := externalOf(p.run)
	if err != nil {
		return err
	}
	detail := ci.Executor + " did not finish within "
	if len(p.jobs) == 0 {
		detail = ci.Executor + " reported no result within "
	}
	if detail += shortDuration(externalTimeout(external)); p.run.Detail != "" {
		detail += " (" + p.run.Detail + ")"
	}
	return p.endExternal(ExternalEnd{Outcome: ci.OutcomeTimedOut, Detail: detail})
}

// EnqueueAbort has the external executor told to stop a run, if it is one that the executor has not finished.
func EnqueueAbort(tx *store.Tx, run ci.Run) error {
	if run.External == nil || run.Ended() {
		return nil
	}
	return tx.EnqueueAbort(executorLane(run.Owner), run.ID)
}

// executorLane is the pull request's own, and the repository's for any other owner.
func executorLane(o ci.Owner) store.ThreadID {
	return store.ThreadID{RepositoryID: o.RepositoryID, Number: o.Thread()}
}

// AddToEnd adds a sentence to the Detail of a run that has ended.
func AddToEnd(tx *store.Tx, runID int64, sentence string) error {
	run, _, err := tx.LockRun(runID)
	if err != nil {
		return err
	}
	sentence = ". " + safetext.OneLine(sentence, protocol.MaxDetailBytes/2)
	run.Detail = strings.TrimSuffix(safetext.OneLine(run.Detail, protocol.MaxDetailBytes-len(sentence)), ".") + sentence
	return tx.SaveRun(run)
}

// Remark sets the Detail of an unfinished external run: what it waits for, or nothing.
func (q *Queue) Remark(tx *store.Tx, runID int64, remark string) error {
	p, err := q.lockExternal(tx, runID)
	if remark = safetext.OneLine(remark, protocol.MaxDetailBytes); err != nil || p.run.Detail == remark {
		return err
	}
	p.run.Detail = remark
	if err := tx.SaveRun(p.run); err != nil {
		return err
	}
	return q.changed(tx, p.run, false)
}
