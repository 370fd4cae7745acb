package jenkins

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
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/cmsbot"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/thread"
	"github.com/pleasetest/pleasetest/internal/server/thread/history"
	"github.com/pleasetest/pleasetest/labels"
)

const (
	// followEvery is how often the statuses of an unfinished run are read, in case no webhook comes.
	followEvery = time.Minute
	// reportDelay is how long a status or a comment may take to arrive after its build has died.
	reportDelay = 5 * time.Minute
)

// follower is the thread.Executor of one reconciliation.
type follower struct {
	*Executor
	thread *thread.Reconciliation
	notes  following
	// externals are the thread's runs that Jenkins carries out, and statuses those read, by commit.
	externals       []*externalRun
	externalsLoaded bool
	statuses        map[string]commitStatuses
}

func (f *follower) IsOptional(run int) bool { return f.notes.Runs[run].Optional }

func (f *follower) OnStatuses() { f.notes.Stale = true }

type threadNotes struct {
	Following following `json:"following,omitzero"`
}

// following is what a thread notes of the runs that Jenkins carries out. It is stored data.
type following struct {
	Runs map[int]followedRun `json:"runs,omitempty"`
	// Seen is the id of the newest status that has been read.
	Seen int64 `json:"seen,omitempty"`
	// Stale is set from a status's webhook until the statuses have been read.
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
	// Optional is set if Jenkins says that the run does not count for the merge.
	Optional bool `json:"optional,omitempty"`
	// Overtaken says that a newer request has taken its contexts.
	Overtaken bool `json:"overtaken,omitempty"`

	Answers precheckAnswers `json:"answers,omitzero"`
}

// externalRun is one of the thread's runs that Jenkins carries out, and what a reconciliation has read about it.
type externalRun struct {
	labels.Run
	queued ci.Run
	note   followedRun
	// unsent says that the request cannot have reached Jenkins when the reconciliation began.
	unsent bool
	// died says how the build that was started ended, if it did so badly, and long enough ago for its last report to be here.
	died string

	reopened bool
	stages   []queue.ExternalStage
	// settlesIn is what is left of a passed run's wait for more stages.
	settlesIn time.Duration
	// end has no outcome while the run goes on.
	end queue.ExternalEnd
}

func (r *externalRun) open() bool { return r.reopened || !r.queued.Ended() }

// mayReopen is false for a run that timed out, whose late result is no more use than a runner's.
func (r *externalRun) mayReopen() bool {
	return r.queued.Outcome.Complete() && !r.note.Overtaken && !r.Outdated && r.Phase != labels.RunStarted
}

// commitStatuses are those of one commit, as they were at a time on GitHub's clock.
type commitStatuses struct {
	list []forge.Status
	at   time.Time
	err  error
}

// follows is false for most repositories, which then cost no look at a run.
func (f *follower) follows() bool {
	return f.thread.Stored.PullRequest && (len(f.notes.Runs) > 0 || !f.thread.Policy.Reporters().Empty())
}

func (f *follower) External(c *thread.Commit, e labels.StartRun) *ci.External {
	if !c.ReadOnly() && !isForJenkins(e.Pipeline) {
		return nil
	}
	external := f.followed(e.Pipeline)
	external.HandedOver = !c.ReadOnly()
	return external
}

func isForJenkins(pipeline *config.Pipeline) bool { return pipeline != nil && pipeline.Jenkins != nil }

// followed describes a run of a pipeline, which may be nil, that something else has asked Jenkins for.
func (f *follower) followed(pipeline *config.Pipeline) *ci.External {
	reporter := f.thread.Policy.ReporterOf(pipeline)
	external := &ci.External{Account: reporter.Account, Context: reporter.Context, Results: reporter.Results, Settle: reporter.Settle}
	if isForJenkins(pipeline) {
		external.Timeout = pipeline.Jenkins.Timeout
	}
	return external
}

// Poll reads what Jenkins has reported. It fails only if it cannot tell whether a merge may go ahead.
func (f *follower) Poll(ctx context.Context) error {
	if !f.follows() {
		return nil
	}
	notes, view := &f.notes, f.thread.View()
	if notes.Runs == nil {
		notes.Runs = map[int]followedRun{}
	}
	f.statuses = map[string]commitStatuses{}
	f.noteRequests(ctx)
	maps.DeleteFunc(notes.Runs, func(number int, _ followedRun) bool {
		return !slices.ContainsFunc(view.Runs, func(run labels.Run) bool { return run.Number == number })
	})
	if err := f.Store.Read(ctx, func(tx *store.Tx) error { return f.loadExternalRuns(tx, view) }); err != nil {
		return err
	}
	f.externalsLoaded = true
	f.bindPrecheckComments(view.Head)
	again := view.State == labels.Open && (notes.Stale || f.thread.Merging || !f.thread.ListedAt.IsZero())
	var failure error
	for _, run := range f.externals {
		if run.open() || again && run.mayReopen() {
			failure = cmp.Or(failure, f.followRun(ctx, run, view.Head))
		}
		if notes.Runs[run.Number] = run.note; run.end.Outcome == ci.OutcomeCancelled {
			f.addHistory(run, history.RunEnded, run.end.Outcome, run.end.Detail)
		}
	}
	if notes.Stale = again && failure != nil; failure == nil {
		return nil
	}
	f.Log.Warn("commit statuses could not be read", zap.String("repository", f.thread.Repo.Name), zap.Int("number", f.thread.ID.Number), zap.Error(failure))
	if !f.thread.Merging || !view.MergeDue {
		return nil
	}
	if _, limited := errors.AsType[*forge.RateLimitError](failure); !limited {
		// As "not found" it would be given up on in the end, and the merge let through.
		failure = errors.New(failure.Error())
	}
	return fmt.Errorf("before the merge: %w", failure)
}

func (f *follower) addHistory(run *externalRun, action history.Action, outcome ci.Outcome, why string) {
	entry := history.Entry{Action: action, Commit: run.Head, Subject: string(run.Kind), Outcome: string(outcome), Why: why, Run: run.Number}
	f.thread.Record(entry.Stored())
}

// noteRequests marks, for each run that this reconciliation starts, where the statuses of earlier requests end.
func (f *follower) noteRequests(ctx context.Context) {
	notes := &f.notes
	for i, effect := range f.thread.Effects {
		start, isStart := effect.(labels.StartRun)
		readOnly := f.thread.WasReadOnly(i)
		if !isStart || !readOnly && !isForJenkins(start.Pipeline) {
			continue
		}
		note := followedRun{Since: start.Run.AskedAt, Seen: notes.Seen}
		if !readOnly {
			// It is handed over only after the commit, so nothing that exists now is an answer to it.
			read := f.statusesOf(ctx, start.Run.Head)
			if note = (followedRun{Since: read.at, Seen: notes.Seen}); read.err != nil {
				note.Since = cmp.Or(f.thread.ReadAt, f.thread.Now()).Truncate(time.Second).Add(time.Second)
			}
			note.Comment = notes.newestResult()
		}
		notes.Runs[start.Run.Number] = note
		awaited := slices.ContainsFunc(notes.Prechecks, func(r precheckRequest) bool { return r.Head == start.Run.Head })
		if start.Run.Kind == labels.PrecheckRun && (!start.Run.Adopted || !awaited) {
			at := cmp.Or(note.Since, f.thread.Now().Truncate(time.Second))
			notes.Prechecks = append(notes.Prechecks, precheckRequest{Run: start.Run.Number, Head: start.Run.Head, At: at, Comment: note.Comment})
		}
	}
}

func (f *follower) loadExternalRuns(tx *store.Tx, view labels.View) error {
	f.externals = nil
	for _, run := range view.Runs {
		queued, err := f.Queue.Run(tx, f.thread.Owner(run.Number))
		if store.IgnoreNotFound(err) != nil {
			return err
		}
		if queued.ID == 0 && run.Adopted && run.Kind == labels.TestRun && run.Phase == labels.RunPassed {
			// A pass from before the adoption is not in the queue, but can be reopened like any other.
			queued.External, queued.Outcome = f.followed(nil), ci.OutcomePassed
		}
		if queued.External == nil {
			continue
		}
		external := &externalRun{Run: run, queued: queued, note: f.notes.Runs[run.Number]}
		if !queued.Ended() {
			if external.unsent, external.died, err = requestState(tx, queued); err != nil {
				return err
			}
		}
		if external.unsent {
			// An earlier request may have begun since, while this one waits to be sent.
			external.note.Seen = f.notes.Seen
		}
		f.externals = append(f.externals, external)
	}
	return f.forgetUnanswerablePrechecks(tx)
}

// requestState reads externalRun's fields unsent and died.
func requestState(tx *store.Tx, run ci.Run) (unsent bool, died string, err error) {
	if run.External == nil || !run.External.HandedOver {
		return false, "", nil
	}
	request, err := tx.StartOf(run.ID)
	if err != nil {
		return false, "", err
	}
	notes, err := notesOf(request)
	if tx.Now().Sub(notes.DiedAt).Abs() >= reportDelay {
		died = notes.Died
	}
	return request.SentAt.IsZero() && notes.TriedAt == "", died, err
}

func (f *follower) statusesOf(ctx context.Context, head string) commitStatuses {
	read, done := f.statuses[head]
	if !done {
		read.list, read.at, read.err = f.thread.Client().Statuses(ctx, head)
		f.statuses[head] = read
	}
	if n := len(read.list); n > 0 {
		f.notes.Seen = max(f.notes.Seen, read.list[n-1].ID)
	}
	return read
}

// reportedFor reads the statuses that can be an answer to a run.
func (f *follower) reportedFor(ctx context.Context, run *externalRun) (cmsbot.Statuses, error) {
	external := run.queued.External
	if !f.thread.Policy.Reporters().HasLogin(external.Account) {
		// The App may have given up its permission along with the account.
		return cmsbot.Statuses{}, nil
	}
	read := f.statusesOf(ctx, run.Head)
	if read.err != nil || run.unsent {
		return cmsbot.Statuses{}, read.err
	}
	source := cmsbot.Source{Context: external.Context, Number: f.thread.ID.Number, Requested: !run.note.Since.IsZero()}
	for _, status := range read.list {
		tied := status.CreatedAt.Equal(run.note.Since) || external.HandedOver
		if status.CreatedAt.Before(run.note.Since) || tied && status.ID <= run.note.Seen {
			source.After = status.ID
		}
		if source.AccountID = f.Repos.People.Pinned(external.Account); source.AccountID == 0 && strings.EqualFold(status.Creator.Login, external.Account) {
			if _, err := f.thread.Identify(ctx, status.Creator); err != nil {
				return cmsbot.Statuses{}, err
			}
			source.AccountID = f.Repos.People.Pinned(external.Account)
		}
	}
	return cmsbot.ReadStatuses(read.list, source), nil
}
