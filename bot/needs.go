package bot

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

// teamMemory bounds how long a change of team goes unnoticed if its webhook is lost.
const teamMemory = 10 * time.Minute

// fetch answers a need. Without the thread itself nothing can be judged, so that
// failure is an error; a failed look-up delays only the command that it is for.
func (p *pass) fetch(ctx context.Context, need labels.Need) (labels.Fact, error) {
	switch n := need.(type) {
	case labels.NeedThread:
		return p.fetchThread(ctx)
	case labels.NeedComments:
		return p.fetchComments(ctx, n)
	case labels.NeedContent:
		return p.fetchContent(ctx, n)
	case labels.NeedJobs:
		return p.fetchJobs(ctx, n)
	}
	fact, err := p.lookUp(ctx, need)
	if err == nil || ctx.Err() != nil {
		return fact, err
	}
	p.log.Warn("a look-up failed, and its command waits",
		zap.String("repository", p.repo.Name), zap.Int("number", p.id.Number), zap.Error(err))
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
	for _, known := range []error{forge.ErrTeamUnreadable, forge.ErrSuspended} {
		if errors.Is(err, known) {
			return known.Error()
		}
	}
	return "the request failed"
}

func (p *pass) lookUp(ctx context.Context, need labels.Need) (labels.Fact, error) {
	switch n := need.(type) {
	case labels.NeedBaseTip:
		tip, err := p.client().BranchTip(ctx, n.Branch)
		return labels.BaseTip{Branch: n.Branch, Commit: tip}, err
	case labels.NeedMembership:
		member, err := p.isTeamMember(ctx, n.Team, n.Login)
		return labels.Membership{Team: n.Team, Login: n.Login, Member: member}, err
	case labels.NeedAccess:
		return p.fetchAccess(ctx, n)
	case labels.NeedAccount:
		user, err := p.github.UserByLogin(ctx, p.repo.InstallationID, n.Login)
		if err != nil {
			return labels.Account{Login: n.Login}, unlessNotFound(err)
		}
		person, err := p.people.identify(ctx, user)
		return labels.Account{Login: n.Login, Person: person}, err
	case labels.NeedOther:
		return p.fetchOther(ctx, n.Ref)
	case labels.NeedAnswer:
		return p.fetchAnswer(ctx, n.Source)
	}
	return nil, fmt.Errorf("no way to answer %T", need)
}

func unlessNotFound(err error) error {
	if errors.Is(err, forge.ErrNotFound) {
		return nil
	}
	return err
}

func (p *pass) fetchThread(ctx context.Context) (labels.Fact, error) {
	thread, err := p.readThread(ctx)
	if err != nil {
		return nil, err
	}
	return p.snapshot(ctx, thread)
}

func (p *pass) readThread(ctx context.Context) (forge.Thread, error) {
	read := p.client().Issue
	if p.stored.PullRequest {
		read = p.client().PullRequest
	}
	thread, err := read(ctx, p.id.Number)
	if err == nil && thread.IsPullRequest && !p.stored.PullRequest {
		// Read as an issue it has no base branch, and its commands would be ignored.
		thread, err = p.client().PullRequest(ctx, p.id.Number)
	}
	if err != nil {
		return thread, err
	}
	p.watchThread(thread)
	p.readLabels, p.readAt = append([]string{}, thread.Labels...), thread.ReadAt
	return thread, nil
}

// fetchJobs covers nothing of a run that the queue does not have.
func (p *pass) fetchJobs(ctx context.Context, need labels.NeedJobs) (labels.Fact, error) {
	jobs := labels.Jobs{Run: need.Run}
	run, err := p.queuedRun(ctx, need.Run)
	if unlessAbsent(err) != nil {
		return nil, err
	}
	for _, job := range run.Jobs {
		if !job.Optional || job.Outcome == queue.OutcomePassed {
			jobs.Covered = append(jobs.Covered, job.JobKey)
		}
	}
	return jobs, nil
}

func (p *pass) fetchContent(ctx context.Context, need labels.NeedContent) (labels.Fact, error) {
	tip, err := p.client().BranchTip(ctx, need.Base)
	if err != nil {
		return nil, err
	}
	changes, err := p.client().Changes(ctx, p.id.Number, tip, need.Head, need.MaxFiles)
	if err != nil {
		return nil, err
	}
	content := labels.Content{
		Head: need.Head, Base: need.Base, BaseTip: tip,
		MergeBase: changes.MergeBase, Commits: changes.Commits, TooMany: changes.TooMany,
	}
	for _, f := range changes.Files {
		content.Files = append(content.Files, labels.File(f))
	}
	return content, nil
}

func (p *pass) isTeamMember(ctx context.Context, team, login string) (member bool, err error) {
	// Answers are kept by account, since a login can change hands. Of someone
	// whom this pass has not met, none is kept.
	accountID := p.met[strings.ToLower(login)]
	err = p.store.Read(ctx, func(tx *store.Tx) (err error) {
		member, err = tx.TeamMember(team, accountID, teamMemory)
		return err
	})
	if !errors.Is(err, store.ErrNotFound) {
		return member, err
	}
	org, _, _ := strings.Cut(team, "/")
	installationID, err := p.installationFor(ctx, org, p.repo.InstallationID)
	if err != nil {
		return false, err
	}
	if member, err = p.github.TeamMember(ctx, installationID, team, login); err != nil || accountID == 0 || p.dryRun {
		return member, err
	}
	return member, p.store.Write(ctx, func(tx *store.Tx) error { return tx.SaveTeamMember(team, accountID, login, member) })
}

func (p *pass) fetchAccess(ctx context.Context, need labels.NeedAccess) (labels.Fact, error) {
	access, repo := labels.Access{Repo: need.Repo, Login: need.Login}, p.repo
	if !strings.EqualFold(need.Repo, p.policy.Name) {
		err := p.store.Read(ctx, func(tx *store.Tx) (err error) {
			repo, err = tx.RepositoryNamed(need.Repo)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	permission, err := p.clientOf(repo).Permission(ctx, need.Login)
	if err != nil {
		return access, unlessNotFound(err)
	}
	access.Read, access.Write = permission != forge.PermissionNone, permission.CanWrite()
	return access, nil
}

func (p *pass) fetchOther(ctx context.Context, ref commands.Ref) (labels.Fact, error) {
	thread, repo, err := p.readOther(ctx, p.repo, ref)
	if err != nil {
		return labels.Other{Ref: ref}, unlessNotFound(err)
	}
	tip, err := p.clientOf(repo).BranchTip(ctx, thread.BaseRef)
	if errors.Is(err, forge.ErrNotFound) {
		// An old pull request can outlive its base branch.
		tip, err = thread.BaseSHA, nil
	}
	return labels.Other{
		Ref: ref, State: labels.ThreadState(thread.State), RepoID: repo.ID, InstallationID: repo.InstallationID,
		Private: repo.Private, CloneURL: repo.CloneURL, Head: thread.HeadSHA, Base: thread.BaseRef, BaseTip: tip,
	}, err
}

// readOther reads a pull request that a thread of the repository from names.
func (b *Bot) readOther(ctx context.Context, from store.Repository, ref commands.Ref) (forge.Thread, store.Repository, error) {
	if strings.EqualFold(ref.Repo, from.PolicyName) || strings.EqualFold(ref.Repo, from.Name) {
		thread, err := b.clientOf(from).PullRequest(ctx, ref.Number)
		return thread, from, err
	}
	owner, _, _ := strings.Cut(ref.Repo, "/")
	installationID, err := b.installationFor(ctx, owner, from.InstallationID)
	if err != nil {
		return forge.Thread{}, store.Repository{}, err
	}
	thread, repo, err := b.github.PullRequestByName(ctx, installationID, ref.Repo, ref.Number)
	return thread, store.Repository{
		ID: repo.ID, InstallationID: installationID, Name: repo.FullName, Private: repo.Private, CloneURL: repo.CloneURL,
	}, err
}
