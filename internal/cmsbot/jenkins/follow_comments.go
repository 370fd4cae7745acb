package jenkins

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/cmsbot"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

const (
	// keptResults bounds each list in a thread's notes.
	keptResults = 32
	// precheckMemory is how long a request for a pre-check may still be answered.
	precheckMemory = 24 * time.Hour
)

// resultComment is one that can end a run, as first written. It is stored data, as are the two types below.
type resultComment struct {
	ID       int64     `json:"id"`
	At       time.Time `json:"at"`
	Account  string    `json:"account"`
	Precheck bool      `json:"precheck,omitempty"`
	Passed   bool      `json:"passed,omitempty"`
	Commit   string    `json:"commit,omitempty"`
	// Spent comments are kept so that a listing does not bring them anew.
	Spent bool `json:"spent,omitempty"`
	// Disputed says that another, which may be about the same run, gives the other verdict.
	Disputed bool `json:"disputed,omitempty"`
}

type precheckRequest struct {
	Run  int       `json:"run"`
	Head string    `json:"head"`
	At   time.Time `json:"at"`
	// Comment is the newest that is known to be older than the request.
	Comment int64 `json:"comment,omitempty"`
}

func (c resultComment) follows(at time.Time, comment int64) bool {
	return !c.At.Before(at) && c.ID > comment
}

func (f following) newestResult() int64 {
	if len(f.Results) == 0 {
		return 0
	}
	return f.Results[len(f.Results)-1].ID
}

// precheckAnswers sum up the comments that have come since a pre-check was asked for.
type precheckAnswers struct {
	Passed bool      `json:"passed,omitempty"`
	Failed bool      `json:"failed,omitempty"`
	At     time.Time `json:"at"`
	// Own says that they are too many to be all about earlier heads.
	Own bool `json:"own,omitempty"`
}

func lastFew[T any](list []T) []T { return list[max(0, len(list)-keptResults):] }

// IsReport tells whether a comment is the reporting account's, and no command. An edited
// one may have been a result, and anyone with write access can edit.
func (f *follower) IsReport(author labels.Person, c forge.Comment) bool {
	if author.ListedAs == "" || !f.thread.Policy.Reporters().HasLogin(author.ListedAs) {
		return false
	}
	_, isResult := cmsbot.ReadResult(c.Body)
	return isResult || !c.UpdatedAt.Equal(c.CreatedAt)
}

// OnComment keeps a result comment, unless it has been edited.
func (f *follower) OnComment(ctx context.Context, c forge.Comment) error {
	if !f.follows() || !c.UpdatedAt.Equal(c.CreatedAt) {
		return nil
	}
	result, isResult := cmsbot.ReadResult(c.Body)
	if !isResult || !result.Precheck && !result.Standalone {
		return nil
	}
	author, err := f.thread.Identify(ctx, c.Author)
	if err != nil || !f.IsReport(author, c) {
		return err
	}
	results := &f.notes.Results
	if i, known := slices.BinarySearchFunc(*results, c.ID, func(r resultComment, id int64) int { return cmp.Compare(r.ID, id) }); !known {
		*results = lastFew(slices.Insert(*results, i, resultComment{
			ID: c.ID, At: c.CreatedAt, Account: author.ListedAs, Precheck: result.Precheck, Passed: result.Passed, Commit: result.Commit,
		}))
	}
	return nil
}

// bindPrecheckComments gives each comment, which names no commit, to the oldest request that lacks
// an answer. Jobs can overtake each other, so a run weighs all that came since it was asked for.
func (f *follower) bindPrecheckComments(head string) {
	notes := &f.notes
	i := slices.IndexFunc(f.externals, func(r *externalRun) bool { return r.Kind == labels.PrecheckRun && r.open() && r.Head == head })
	// A pre-check that this reconciliation starts is not in the queue yet. Its comments wait for the next.
	if i < 0 && slices.ContainsFunc(f.thread.Effects, startsPrecheck) {
		return
	}
	notes.Prechecks = lastFew(notes.Prechecks)
	for at := range notes.Results {
		comment := &notes.Results[at]
		if !comment.Precheck || comment.Spent {
			continue
		}
		comment.Spent = true
		notes.Prechecks = slices.DeleteFunc(notes.Prechecks, func(r precheckRequest) bool { return comment.At.Sub(r.At) > precheckMemory })
		foreign := i >= 0 && comment.Account != f.externals[i].queued.External.Account
		if foreign || len(notes.Prechecks) == 0 || !comment.follows(notes.Prechecks[0].At, notes.Prechecks[0].Comment) {
			continue
		}
		answered, latest := notes.Prechecks[0], notes.Prechecks[len(notes.Prechecks)-1]
		notes.Prechecks = notes.Prechecks[1:]
		if i >= 0 && comment.follows(latest.At, latest.Comment) {
			a := &f.externals[i].note.Answers
			a.Passed, a.Failed, a.At = a.Passed || comment.Passed, a.Failed || !comment.Passed, comment.At
			a.Own = a.Own || answered.Head == head && !slices.ContainsFunc(notes.Prechecks, func(r precheckRequest) bool { return r.Head != head })
		}
	}
}

// forgetUnanswerablePrechecks drops the requests that Jenkins never got or has died on. Each would take a later one's answer.
func (f *follower) forgetUnanswerablePrechecks(tx *store.Tx) error {
	var awaited []precheckRequest
	for _, request := range f.notes.Prechecks {
		run, err := f.Queue.Run(tx, f.thread.Owner(request.Run))
		if store.IgnoreNotFound(err) != nil {
			return err
		}
		unsent, died, err := requestState(tx, run)
		if err != nil {
			return err
		}
		if !run.Ended() || !unsent && died == "" {
			awaited = append(awaited, request)
		}
	}
	f.notes.Prechecks = awaited
	return nil
}

func startsPrecheck(effect labels.Effect) bool {
	start, ok := effect.(labels.StartRun)
	return ok && start.Run.Kind == labels.PrecheckRun
}

// mayAnswer tells whether a comment says that a run's very commit was tested, since it was asked for.
func (c resultComment) mayAnswer(run *externalRun) bool {
	return !c.Spent && !c.Precheck && !run.unsent && c.Account == run.queued.External.Account &&
		c.follows(run.note.Since, run.note.Comment) && !cmsbot.Result{Commit: c.Commit}.Contradicts(run.Head)
}

// endByComment ends a run by a comment, which names no request. So if others wait
// on the same commit, there must be a comment for each, and all must agree.
func (f *follower) endByComment(ctx context.Context, run *externalRun) (end queue.ExternalEnd, commented bool) {
	var answers []*resultComment
	for i, comment := range f.notes.Results {
		if comment.mayAnswer(run) {
			answers = append(answers, &f.notes.Results[i])
		}
	}
	if len(answers) == 0 {
		return end, false
	}
	first, candidates := answers[0], 1
	for _, other := range f.externals {
		if other != run && other.Kind != labels.PrecheckRun && first.mayAnswer(other) && f.awaitsFirstStatus(ctx, other) {
			candidates++
		}
	}
	if len(answers) < candidates {
		return end, true
	}
	answers, first.Spent = answers[:candidates], true
	if !slices.ContainsFunc(answers, func(c *resultComment) bool { return c.Disputed || c.Passed != first.Passed }) {
		return queue.ExternalEnd{Outcome: outcomeOf(first.Passed)}, true
	}
	for _, comment := range answers {
		comment.Disputed = true
	}
	return noVerdict(cmsbot.WhyResultsDiffer), true
}
