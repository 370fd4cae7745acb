package thread

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/flaky"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/repos"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/labels"
)

// teamMemory bounds how long a change of team goes unnoticed if its webhook is lost.
const teamMemory = 10 * time.Minute

// fetch answers a need. Without the thread itself nothing can be judged, so that
// failure is an error; a failed look-up delays only the command that it is for.
func (r *Reconciliation) fetch(ctx context.Context, need labels.Need) (labels.Fact, error) {
	switch n := need.(type) {
	case labels.NeedThread:
		return r.fetchThread(ctx)
	case labels.NeedComments:
		return r.fetchComments(ctx, n)
	case labels.NeedContent:
		return r.fetchContent(ctx, n)
	case labels.NeedJobs:
		return r.fetchJobs(ctx, n)
	case labels.NeedFlakyTest:
		return store.Get(ctx, r.deps.Store, func(tx *store.Tx) (labels.FlakyTest, error) { return flaky.LookUp(tx, r.ID.RepositoryID, n) })
	}
	fact, err := r.lookUp(ctx, need)
	if err == nil || ctx.Err() != nil {
		return fact, err
	}
	r.deps.Log.Warn("a look-up failed, and its command waits",
		zap.String("repository", r.Repo.Name), zap.Int("number", r.ID.Number), zap.Error(err))
	return labels.LookupFailed{Reason: publicReason(err)}, nil
}

// publicReason says why a call failed without the addresses that errors carry.
func publicReason(err error) string {
	if refused, ok := errors.AsType[*forge.RefusedError](err); ok && !errors.Is(err, forge.ErrTeamUnreadable) {
		return refused.Message
	}
	if _, limited := errors.AsType[*forge.RateLimitError](err); limited {
		return "rate limit reached"
	}
	for _, known := range []error{forge.ErrTeamUnreadable, forge.ErrSuspended, forge.ErrSlowDiff} {
		if errors.Is(err, known) {
			return known.Error()
		}
	}
	return "the request failed"
}

func (r *Reconciliation) lookUp(ctx context.Context, need labels.Need) (labels.Fact, error) {
	switch n := need.(type) {
	case labels.NeedBaseTip:
		tip, err := r.Client().BranchTip(ctx, n.Branch)
		return labels.BaseTip{Branch: n.Branch, Commit: tip}, err
	case labels.NeedMembership:
		member, err := r.isTeamMember(ctx, n.Team, n.Login)
		return labels.Membership{Team: n.Team, Login: n.Login, Member: member}, err
	case labels.NeedAccess:
		return r.fetchAccess(ctx, n)
	case labels.NeedAccount:
		user, err := r.deps.GitHub.UserByLogin(ctx, r.Repo.InstallationID, n.Login)
		if err != nil {
			return labels.Account{Login: n.Login}, forge.IgnoreNotFound(err)
		}
		person, err := r.deps.Repos.People.Identify(ctx, user)
		return labels.Account{Login: n.Login, Person: person}, err
	case labels.NeedOther:
		return r.fetchOther(ctx, n.Ref)
	case labels.NeedPipelineFile:
		version, err := repos.ReadPipelineFile(ctx, r.Client().OnBranch(r.View().Base), n.Path, n.Base, n.Heads)
		return labels.PipelineFile{Asked: n, FileVersion: version}, err
	case labels.NeedBeside:
		checkout, err := r.deps.Repos.PinBeside(ctx, r.Repo, n.Base, n.With)
		if refusal, ok := errors.AsType[*repos.BesideError](err); ok {
			return labels.Beside{NeedBeside: n, Problem: string(refusal.Problem)}, nil
		}
		return labels.Beside{NeedBeside: n, Checkout: checkout}, err
	case labels.NeedAnswer:
		return r.fetchAnswer(ctx, n.Source)
	}
	return nil, fmt.Errorf("no way to answer %T", need)
}

func (r *Reconciliation) fetchThread(ctx context.Context) (labels.Fact, error) {
	thread, err := r.ReadThread(ctx)
	if err != nil {
		return nil, err
	}
	snapshot, err := r.Snapshot(ctx, thread)
	if err == nil && snapshot.State == labels.Open && r.state.ShowsFormerHead(snapshot) {
		if snapshot.BranchTip, err = r.Client().HeadBranchTip(ctx, thread); forge.IsRefusal(err) {
			// As for a private fork. Only time tells then.
			err = nil
		}
	}
	return snapshot, err
}

// ReadThread reads the thread from GitHub.
func (r *Reconciliation) ReadThread(ctx context.Context) (forge.Thread, error) {
	read := r.Client().Issue
	if r.Stored.PullRequest {
		read = r.Client().PullRequest
	}
	thread, err := read(ctx, r.ID.Number)
	if err == nil && thread.IsPullRequest && !r.Stored.PullRequest {
		// Read as an issue it has no base branch, and its commands would be ignored.
		thread, err = r.Client().PullRequest(ctx, r.ID.Number)
	}
	if err != nil {
		return thread, err
	}
	r.Hook.OnRead(thread)
	r.readLabels, r.ReadAt = append([]string{}, thread.Labels...), thread.ReadAt
	return thread, nil
}

// fetchJobs covers nothing of a run that the queue does not have.
func (r *Reconciliation) fetchJobs(ctx context.Context, need labels.NeedJobs) (labels.Fact, error) {
	jobs := labels.Jobs{Run: need.Run}
	run, err := r.queuedRun(ctx, need.Run)
	if store.IgnoreNotFound(err) != nil {
		return nil, err
	}
	for _, job := range run.Jobs {
		key := job.Unsharded()
		didNotPass := func(shard ci.Job) bool { return shard.Unsharded() == key && shard.Outcome != ci.OutcomePassed }
		if job.Shard == 0 && (!job.Optional || !slices.ContainsFunc(run.Jobs, didNotPass)) {
			jobs.Covered = append(jobs.Covered, key)
		}
	}
	return jobs, nil
}

func (r *Reconciliation) fetchContent(ctx context.Context, need labels.NeedContent) (labels.Fact, error) {
	tip, err := r.Client().BranchTip(ctx, need.Base)
	if err != nil {
		return nil, err
	}
	changes, err := r.Client().OnBranch(need.Base).Changes(ctx, r.ID.Number, tip, need.Head, need.MaxFiles)
	if err != nil {
		return nil, err
	}
	content := labels.Content{
		Head: need.Head, Base: need.Base, BaseTip: tip,
		MergeBase: changes.MergeBase, Commits: changes.Commits, TooMany: changes.TooMany,
	}
	content.Files = lists.Map(changes.Files, func(f forge.File) labels.File { return labels.File(f) })
	return content, nil
}

func (r *Reconciliation) isTeamMember(ctx context.Context, team, login string) (member bool, err error) {
	// Answers are kept by account, since a login can change hands. Of someone
	// whom this reconciliation has not met, none is kept.
	accountID := r.accountIDs[strings.ToLower(login)]
	member, err = store.Get(ctx, r.deps.Store, func(tx *store.Tx) (bool, error) { return tx.TeamMember(team, accountID, teamMemory) })
	if !errors.Is(err, store.ErrNotFound) {
		return member, err
	}
	org, _, _ := strings.Cut(team, "/")
	installationID, err := r.deps.Repos.InstallationFor(ctx, org, r.Repo.InstallationID)
	if err != nil {
		return false, err
	}
	if member, err = r.deps.GitHub.TeamMember(ctx, installationID, team, login); err != nil || accountID == 0 || r.claim == nil {
		return member, err
	}
	return member, r.deps.Store.Write(ctx, func(tx *store.Tx) error { return tx.SaveTeamMember(team, accountID, login, member) })
}

func (r *Reconciliation) fetchAccess(ctx context.Context, need labels.NeedAccess) (labels.Fact, error) {
	access, repo := labels.Access{Repo: need.Repo, Login: need.Login}, r.Repo
	if !strings.EqualFold(need.Repo, r.Policy.Name) {
		err := r.deps.Store.Read(ctx, func(tx *store.Tx) (err error) {
			repo, err = tx.RepositoryNamed(need.Repo)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	permission, err := r.deps.Repos.Client(repo).Permission(ctx, need.Login)
	if err != nil {
		return access, forge.IgnoreNotFound(err)
	}
	access.Read, access.Write = permission != forge.PermissionNone, permission.CanWrite()
	return access, nil
}

func (r *Reconciliation) fetchOther(ctx context.Context, ref commands.Ref) (labels.Fact, error) {
	thread, repo, err := r.deps.Repos.ReadPullRequest(ctx, r.Repo, ref)
	if err != nil {
		return labels.Other{Ref: ref}, forge.IgnoreNotFound(err)
	}
	tip, err := r.deps.Repos.Client(repo).BranchTip(ctx, thread.BaseRef)
	if errors.Is(err, forge.ErrNotFound) {
		// An old pull request can outlive its base branch.
		tip, err = thread.BaseSHA, nil
	}
	return labels.Other{
		Ref: ref, State: labels.ThreadState(thread.State), RepoID: repo.ID, InstallationID: repo.InstallationID,
		Private: repo.Private, CloneURL: repo.CloneURL, Head: thread.HeadSHA, Base: thread.BaseRef, BaseTip: tip, SameRepository: repo.ID == r.Repo.ID,
	}, err
}
