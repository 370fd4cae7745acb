package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cmsbot"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/history"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/labels"
)

const (
	// followEvery is how often the statuses of an unfinished run are read, in case no webhook comes.
	followEvery = time.Minute
	// lastWords is how long a status or a comment may take to arrive after its build has died.
	lastWords = 5 * time.Minute
)

// following is what a thread notes of the runs that Jenkins carries out. It is stored data.
type following struct {
	Runs map[int]followedRun `json:"runs,omitempty"`
	// Seen is the id of the newest status that has been read.
	Seen int64 `json:"seen,omitempty"`
	// Stale is set from news of a status until the statuses have been read.
	Stale bool `json:"stale,omitempty"`
	// Results are the latest result comments, and Prechecks the requests that none has answered. Both are oldest first.
	Results   []resultComment   `json:"results,omitempty"`
	Prechecks []precheckRequest `json:"prechecks,omitempty"`
	// Refusals are the ids of the statuses that have each ended a run before it began.
	Refusals []int64 `json:"refusals,omitempty"`
}

type followedRun struct {
	// A status is an earlier request's if it is from before Since, or has an id up to Seen.
	// Where Jenkins may have answered before we knew of the request, Seen only breaks a tie.
	Since time.Time `json:"since,omitzero"`
	Seen  int64     `json:"seen,omitempty"`
	// Comment is the newest result comment that there was when it was handed over.
	Comment int64 `json:"comment,omitempty"`
	// Optional is Jenkins's word that the run does not count for the merge.
	Optional bool `json:"optional,omitempty"`
	// Overtaken says that a newer request has taken its contexts.
	Overtaken bool `json:"overtaken,omitempty"`

	Answers precheckAnswers `json:"answers,omitzero"`
}

// externalRun is one of the thread's runs that Jenkins carries out, and what a pass has heard of it.
type externalRun struct {
	labels.Run
	queued queue.Run
	note   followedRun
	// unsent says that the request cannot have reached Jenkins when the pass began.
	unsent bool
	// died says how the build that was started ended, if it did so badly, and long enough ago for its last words to be here.
	died string

	reopened bool
	stages   []queue.ExternalStage
	// settlesIn is what is left of a pass's wait for more stages.
	settlesIn time.Duration
	// end has no outcome while the run goes on.
	end queue.ExternalEnd
}

func (r *externalRun) open() bool { return r.reopened || !r.queued.Ended() }

// mayReopen is false for a run that timed out, whose late result is no more use than a runner's.
func (r *externalRun) mayReopen() bool {
	hasVerdict := r.queued.Outcome == queue.OutcomePassed || r.queued.Outcome == queue.OutcomeFailed
	return hasVerdict && !r.note.Overtaken && !r.Outdated && r.Phase != labels.RunStarted
}

// commitStatuses are those of one commit, as they were at a time on GitHub's clock.
type commitStatuses struct {
	list []forge.Status
	at   time.Time
	err  error
}

// follows is false for most repositories, which then cost no look at a run.
func (p *pass) follows() bool {
	return p.stored.PullRequest && (len(p.notes.Following.Runs) > 0 || !p.policy.Reporters().Empty())
}

// external returns nil for a run that is for our own runners.
func (c *commitment) external(e labels.StartRun) *queue.External {
	if !c.silent() && !isForJenkins(e.Pipeline) {
		return nil
	}
	external := c.followed(e.Pipeline)
	external.HandedOver = !c.silent()
	return external
}

func isForJenkins(pipeline *config.Pipeline) bool { return pipeline != nil && pipeline.Jenkins != nil }

// followed describes a run of a pipeline, which may be nil, that something else has asked Jenkins for.
func (p *pass) followed(pipeline *config.Pipeline) *queue.External {
	reporter := p.policy.ReporterOf(pipeline)
	external := &queue.External{Account: reporter.Account, Context: reporter.Context, Results: reporter.Results, Settle: reporter.Settle}
	if isForJenkins(pipeline) {
		external.Timeout = pipeline.Jenkins.Timeout
	}
	return external
}

// followRuns reads what Jenkins has reported. It fails only if it cannot tell whether a merge may go ahead.
func (p *pass) followRuns(ctx context.Context) error {
	if !p.follows() {
		return nil
	}
	notes, view := &p.notes.Following, p.state.View(p.policy)
	if notes.Runs == nil {
		notes.Runs = map[int]followedRun{}
	}
	p.statuses = map[string]commitStatuses{}
	p.noteRequests(ctx)
	maps.DeleteFunc(notes.Runs, func(number int, _ followedRun) bool {
		return !slices.ContainsFunc(view.Runs, func(run labels.Run) bool { return run.Number == number })
	})
	if err := p.store.Read(ctx, func(tx *store.Tx) error { return p.loadExternalRuns(tx, view) }); err != nil {
		return err
	}
	p.externalsLoaded = true
	p.bindPrecheckComments(view.Head)
	again := view.State == labels.Open && (notes.Stale || p.merging || !p.listedAt.IsZero())
	var failure error
	for _, run := range p.externals {
		if run.open() || again && run.mayReopen() {
			failure = cmp.Or(failure, p.followRun(ctx, run, view.Head))
		}
		if notes.Runs[run.Number] = run.note; run.end.Outcome == queue.OutcomeCancelled {
			p.addHistory(run, history.RunEnded, run.end.Outcome, run.end.Detail)
		}
	}
	if notes.Stale = again && failure != nil; failure == nil {
		return nil
	}
	p.log.Warn("commit statuses could not be read", zap.String("repository", p.repo.Name), zap.Int("number", p.id.Number), zap.Error(failure))
	if !p.merging || !view.MergeDue {
		return nil
	}
	if _, limited := errors.AsType[*forge.RateLimitError](failure); !limited {
		// As "not found" it would be given up on in the end, and the merge let through.
		failure = errors.New(failure.Error())
	}
	return fmt.Errorf("before the merge: %w", failure)
}

func (p *pass) addHistory(run *externalRun, action history.Action, outcome queue.Outcome, why string) {
	entry := history.Entry{Action: action, Commit: run.Head, Subject: string(run.Kind), Outcome: string(outcome), Why: why, Run: run.Number}
	p.trail = append(p.trail, entry.Stored())
}

// noteRequests marks, for each run that this pass starts, where the statuses of earlier requests end.
func (p *pass) noteRequests(ctx context.Context) {
	notes := &p.notes.Following
	for i, effect := range p.effects {
		start, isStart := effect.(labels.StartRun)
		silent := p.silent() || i < p.silentEffects
		if !isStart || !silent && !isForJenkins(start.Pipeline) {
			continue
		}
		note := followedRun{Since: start.Run.AskedAt, Seen: notes.Seen}
		if !silent {
			// It is handed over only after this pass, so nothing that exists now is an answer to it.
			read := p.statusesOf(ctx, start.Run.Head)
			if note = (followedRun{Since: read.at, Seen: notes.Seen}); read.err != nil {
				note.Since = cmp.Or(p.readAt, p.now()).Truncate(time.Second).Add(time.Second)
			}
			note.Comment = notes.newestResult()
		}
		notes.Runs[start.Run.Number] = note
		awaited := slices.ContainsFunc(notes.Prechecks, func(r precheckRequest) bool { return r.Head == start.Run.Head })
		if start.Run.Kind == labels.PrecheckRun && (!start.Run.Adopted || !awaited) {
			at := cmp.Or(note.Since, p.now().Truncate(time.Second))
			notes.Prechecks = append(notes.Prechecks, precheckRequest{Run: start.Run.Number, Head: start.Run.Head, At: at, Comment: note.Comment})
		}
	}
}

func (p *pass) loadExternalRuns(tx *store.Tx, view labels.View) error {
	p.externals = nil
	for _, run := range view.Runs {
		queued, err := p.queue.Run(tx, p.owner(run.Number))
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if queued.ID == 0 && run.Adopted && run.Kind == labels.TestRun && run.Phase == labels.RunPassed {
			// A pass from before the adoption is not in the queue, but can be reopened like any other.
			queued.External, queued.Outcome = p.followed(nil), queue.OutcomePassed
		}
		if queued.External == nil {
			continue
		}
		external := &externalRun{Run: run, queued: queued, note: p.notes.Following.Runs[run.Number]}
		if !queued.Ended() {
			if external.unsent, external.died, err = fateOfRequest(tx, queued); err != nil {
				return err
			}
		}
		if external.unsent {
			// An earlier request may have begun since, while this one waits to be sent.
			external.note.Seen = p.notes.Following.Seen
		}
		p.externals = append(p.externals, external)
	}
	return p.forgetUnanswerablePrechecks(tx)
}

// fateOfRequest returns what externalRun has under the same names.
func fateOfRequest(tx *store.Tx, run queue.Run) (unsent bool, died string, err error) {
	if run.External == nil || !run.External.HandedOver {
		return false, "", nil
	}
	request, err := tx.StartOf(run.ID)
	if err != nil {
		return false, "", err
	}
	notes, err := decode[handoverNotes]([]byte(request.Notes))
	if tx.Now().Sub(notes.DiedAt) >= lastWords {
		died = notes.Died
	}
	return request.SentAt.IsZero() && notes.TriedAt == "", died, err
}

func (p *pass) statusesOf(ctx context.Context, head string) commitStatuses {
	read, done := p.statuses[head]
	if !done {
		read.list, read.at, read.err = p.client().Statuses(ctx, head)
		p.statuses[head] = read
	}
	if n := len(read.list); n > 0 {
		p.notes.Following.Seen = max(p.notes.Following.Seen, read.list[n-1].ID)
	}
	return read
}

// reportedFor reads the statuses that can be an answer to a run.
func (p *pass) reportedFor(ctx context.Context, run *externalRun) (cmsbot.Statuses, error) {
	external := run.queued.External
	if !p.policy.Reporters().HasLogin(external.Account) {
		// The App may have given up its permission along with the account.
		return cmsbot.Statuses{}, nil
	}
	read := p.statusesOf(ctx, run.Head)
	if read.err != nil || run.unsent {
		return cmsbot.Statuses{}, read.err
	}
	source := cmsbot.Source{Context: external.Context, Number: p.id.Number, Requested: !run.note.Since.IsZero()}
	for _, status := range read.list {
		tied := status.CreatedAt.Equal(run.note.Since) || external.HandedOver
		if status.CreatedAt.Before(run.note.Since) || tied && status.ID <= run.note.Seen {
			source.After = status.ID
		}
		if source.AccountID = p.people.pinned(external.Account); source.AccountID == 0 && strings.EqualFold(status.Creator.Login, external.Account) {
			if _, err := p.identify(ctx, status.Creator); err != nil {
				return cmsbot.Statuses{}, err
			}
			source.AccountID = p.people.pinned(external.Account)
		}
	}
	return cmsbot.ReadStatuses(read.list, source), nil
}

// recordExternal stores what the pass has heard, and keeps a timer on whatever goes on.
func (c *commitment) recordExternal() error {
	if !c.follows() {
		return nil
	}
	sleep := followEvery
	for _, run := range c.externals {
		if err := c.recordRun(run); err != nil && !errors.Is(err, queue.ErrRunEnded) {
			return err
		}
		if run.settlesIn > 0 {
			sleep = min(sleep, run.settlesIn)
		}
	}
	waiting := c.notes.Following.Stale
	for _, run := range c.words.View.Runs {
		if run.Phase != labels.RunStarted {
			continue
		}
		if err := c.loadRuns(run); err != nil {
			return err
		}
		queued := c.words.Runs[run.Number]
		if queued.External == nil || queued.Ended() {
			continue
		}
		waiting = true
		// One that has just been added may be over already.
		isNew := !slices.ContainsFunc(c.externals, func(known *externalRun) bool { return known.Number == run.Number })
		if isNew && c.externalsLoaded && !queued.External.HandedOver {
			if err := inbox.Wake(c.tx, c.id); err != nil {
				return err
			}
		}
	}
	if !waiting {
		return nil
	}
	return c.wakeAt(c.tx.Now().Add(sleep))
}

// reopenInQueue returns the run's id, which an adopted pass gets only now.
func (c *commitment) reopenInQueue(run *externalRun) (id int64, err error) {
	if id = run.queued.ID; id == 0 {
		spec := c.runSpec(labels.StartRun{Run: run.Run})
		spec.External = run.queued.External
		if id, err = c.queue.Start(c.tx, spec); err == nil {
			err = c.queue.EndExternal(c.tx, id, queue.ExternalEnd{Outcome: run.queued.Outcome})
		}
	}
	if err != nil {
		return 0, err
	}
	return id, c.queue.Reopen(c.tx, id)
}

func (c *commitment) recordRun(run *externalRun) (err error) {
	id := run.queued.ID
	if run.reopened {
		if id, err = c.reopenInQueue(run); err != nil {
			return err
		}
	}
	if len(run.stages) > 0 {
		if err := c.queue.ReportStages(c.tx, id, run.stages); err != nil {
			return err
		}
	}
	if run.end.Outcome == "" {
		return nil
	}
	if err := c.queue.EndExternal(c.tx, id, run.end); err != nil || run.end.Outcome != queue.OutcomeCancelled || c.silent() {
		return err
	}
	c.words.Runs[run.Number] = run.queued
	return owe(c.tx, c.id, writeComment, store.Essential, newComment(wording.KindNoResult, c.words.NoResult(run.Run, run.end.Detail)))
}

// readStatusEvent passes news of a status, which names only a commit, to the pull requests on it.
func (b *Bot) readStatusEvent(ctx context.Context, e forge.StatusEvent, repo store.Repository) error {
	policy := b.policyOf(repo)
	if policy == nil || policy.Reporters().Empty() {
		return nil
	}
	sender, err := b.people.identify(ctx, e.Sender)
	if err != nil || !policy.Reporters().HasLogin(sender.ListedAs) {
		return err
	}
	return b.store.Write(ctx, func(tx *store.Tx) error {
		numbers, err := tx.OpenWithHead(repo.ID, e.SHA)
		for _, number := range numbers {
			err = errors.Join(err, tx.EnqueueMessage(store.ThreadID{RepositoryID: repo.ID, Number: number}, inbox.KindStatuses, nil, time.Time{}))
		}
		return err
	})
}
