package bot

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cmsbot"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/history"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	// cms-bot counts as running if it wrote within recentWrites, on one of the watchedThreads that changed last.
	recentWrites   = time.Hour
	watchedThreads = 20
	watchParallel  = 4
	// failuresToReport is how often in a row a thread's adoption fails before the admin need not wait for it.
	failuresToReport = 4
)

// adopter serves `pleasetest adopt`. No request of it reads more than the list of threads, or
// one thread: the adoption itself is done by each thread's inbox, which outlives them.
type adopter struct{ *Bot }

// find returns a repository that can be adopted.
func (a adopter) find(ctx context.Context, name string) (store.Repository, *config.Repository, error) {
	var repo store.Repository
	err := a.store.Read(ctx, func(tx *store.Tx) (err error) {
		repo, err = tx.RepositoryNamed(name)
		return err
	})
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return repo, nil, err
	}
	switch policy := a.policyOf(repo); {
	case policy == nil:
		return repo, nil, api.Errorf(http.StatusNotFound,
			"%.200q is not served: the configuration must name it and the App be installed on it; see `pleasetest doctor`", name)
	case policy.CMSBot == nil:
		return repo, nil, api.Errorf(http.StatusConflict,
			"the configuration does not say which account cms-bot has in %s: add `cms_bot: {account: LOGIN}` and reload", repo.Name)
	default:
		return repo, policy, nil
	}
}

// cmsBotID returns the id of cms-bot's account. Without it no label can be believed, so nothing is adopted.
func (b *Bot) cmsBotID(ctx context.Context, repo store.Repository, policy *config.Repository) (int64, error) {
	login := policy.CMSBot.Account
	if id := b.people.pinned(login); id != 0 {
		return id, nil
	}
	user, err := b.github.UserByLogin(ctx, repo.InstallationID, login)
	if errors.Is(err, forge.ErrNotFound) {
		return 0, api.Errorf(http.StatusConflict, "GitHub has no account %s, which cms_bot names", login)
	}
	return user.ID, err
}

// Repository opens the gate, and gives each open thread the letter that adopts it. A repeat
// only does so for those that are still without.
func (a adopter) Repository(ctx context.Context, name string, dryRun bool) (api.Adoption, error) {
	repo, policy, err := a.find(ctx, name)
	if err != nil {
		return api.Adoption{}, err
	}
	shortfall, err := a.permissionShortfall(ctx, repo, policy)
	switch {
	case err != nil:
		return api.Adoption{}, fromGitHub("the App's permissions", err)
	case dryRun:
	case shortfall != "" && policy.Shadow:
		return api.Adoption{}, api.Errorf(http.StatusConflict, "%s. Until that is done, leave cms-bot running and the repository in shadow", shortfall)
	case policy.Shadow:
		return api.Adoption{}, errStillInShadow(repo)
	case shortfall != "" && repo.AdoptedAt.IsZero():
		return api.Adoption{}, api.Errorf(http.StatusConflict, "%s", shortfall)
	}
	threads, now, err := a.openThreads(ctx, repo, policy)
	if err != nil {
		return api.Adoption{}, fromGitHub("the open threads", err)
	}
	adoption := api.Adoption{Repository: repo.Name, Repeated: !repo.AdoptedAt.IsZero(), Numbers: []int{}}
	if !dryRun {
		err = a.store.Write(ctx, func(tx *store.Tx) (err error) {
			repo, adoption.Repeated, err = a.begin(tx, repo.ID, threads, now)
			return err
		})
		if err != nil {
			return api.Adoption{}, err
		}
	}
	adoption.AdoptedAt = repo.AdoptedAt
	for _, thread := range threads {
		if repo.AdoptedAt.IsZero() || !thread.CreatedAt.After(repo.AdoptedAt) {
			adoption.Numbers = append(adoption.Numbers, thread.Number)
		}
	}
	slices.Sort(adoption.Numbers)
	adoption.Warnings = a.warnings(ctx, repo, policy, threads, now)
	if shortfall != "" {
		adoption.Warnings = append(adoption.Warnings, shortfall)
	}
	return adoption, nil
}

// permissionShortfall names what the installation has yet to grant, or is empty. Reading is
// enough for shadow, but after the adoption no other bot answers.
func (a adopter) permissionShortfall(ctx context.Context, repo store.Repository, policy *config.Repository) (string, error) {
	needs := cmsbot.NeededPermissions(a.config.Load(), []*config.Repository{policy})
	installations, err := a.github.Acceptances(ctx)
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(installations, func(own forge.Acceptance) bool { return own.InstallationID == repo.InstallationID })
	if i < 0 {
		return "", forge.ErrSuspended
	}
	var lacking []string
	for _, need := range needs {
		if !need.MetBy(installations[i].Permissions) {
			lacking = append(lacking, need.Name+": "+need.Level)
		}
	}
	if len(lacking) == 0 {
		return "", nil
	}
	return fmt.Sprintf("in %s the App lacks %s, so the bot could not do its work there; `pleasetest doctor` says where to grant that",
		repo.Name, strings.Join(lacking, ", ")), nil
}

func errStillInShadow(repo store.Repository) error {
	return api.Errorf(http.StatusConflict,
		"%s is in shadow: stop cms-bot, remove `shadow` from the configuration, reload, and adopt it then; --dry-run works now", repo.Name)
}

func fromGitHub(listed string, err error) error {
	if _, explained := errors.AsType[*api.Error](err); explained {
		return err
	}
	return api.Errorf(http.StatusBadGateway, "GitHub did not list %s, so nothing has changed: %v", listed, err)
}

// openThreads leaves out the App's own issues, which are no threads.
func (a adopter) openThreads(ctx context.Context, repo store.Repository, policy *config.Repository) ([]forge.Thread, time.Time, error) {
	if _, err := a.cmsBotID(ctx, repo, policy); err != nil {
		return nil, time.Time{}, err
	}
	listed, now, err := a.clientOf(repo).OpenThreads(ctx)
	var threads []forge.Thread
	for _, thread := range listed {
		own, selfErr := a.isOwnIssue(ctx, thread)
		if err = errors.Join(err, selfErr); !own {
			threads = append(threads, thread)
		}
	}
	return threads, now, err
}

func (a adopter) begin(tx *store.Tx, id int64, threads []forge.Thread, now time.Time) (repo store.Repository, repeated bool, err error) {
	if repo, err = tx.Repository(id); err != nil {
		return repo, false, err
	}
	// The configuration may have been reloaded during the listing.
	policy := a.policyOf(repo)
	if policy == nil || policy.Shadow {
		return repo, false, errStillInShadow(repo)
	}
	repeated = !repo.AdoptedAt.IsZero()
	if repo, err = tx.BeginAdoption(id, now.Truncate(time.Second)); err != nil {
		return repo, repeated, err
	}
	for _, thread := range threads {
		threadID := store.ThreadID{RepositoryID: id, Number: thread.Number}
		stored, err := tx.Thread(threadID)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return repo, repeated, err
		}
		letter := inbox.Adopt{PullRequest: thread.IsPullRequest}
		if !repeated {
			letter.Head, letter.Base, letter.UpdatedAt = thread.HeadSHA, thread.BaseRef, thread.UpdatedAt
		}
		if stored.Adoption != repo.Adoption {
			if err := inbox.Enqueue(tx, threadID, inbox.KindAdopt, letter); err != nil {
				return repo, repeated, err
			}
		}
	}
	return repo, repeated, oweDefinitions(tx, repo, policy)
}

// warnings says whether cms-bot has written lately.
func (a adopter) warnings(ctx context.Context, repo store.Repository, policy *config.Repository, threads []forge.Thread, now time.Time) []string {
	slices.SortStableFunc(threads, func(a, b forge.Thread) int { return b.UpdatedAt.Compare(a.UpdatedAt) })
	threads = threads[:min(len(threads), watchedThreads)]
	writes := make([]cmsbot.Write, len(threads))
	var reading errgroup.Group
	reading.SetLimit(watchParallel)
	for i, thread := range threads {
		reading.Go(func() error {
			traces, err := (&pass{Bot: a.Bot, repo: repo, policy: policy}).readTraces(ctx, thread)
			writes[i] = traces.LastWrite()
			return err
		})
	}
	warnings := []string{}
	if err := reading.Wait(); err != nil {
		warnings = append(warnings, fmt.Sprintf("whether cms-bot still writes here could not be checked in full: %v", err))
	}
	last, number := cmsbot.Write{}, 0
	for i, write := range writes {
		if write.At.After(last.At) {
			last, number = write, threads[i].Number
		}
	}
	sinceAdoption := !repo.AdoptedAt.IsZero() && last.At.After(repo.AdoptedAt)
	if !sinceAdoption && now.Sub(last.At) > recentWrites {
		return warnings
	}
	when := last.At.UTC().Format(time.RFC3339)
	if sinceAdoption {
		when += ", after the adoption"
	}
	warning := fmt.Sprintf("cms-bot may still be running: %s wrote %s on #%d at %s; make sure that it is stopped, or both bots will act on each command",
		policy.CMSBot.Account, last.What, number, when)
	if sinceAdoption {
		a.log.Warn(warning, zap.String("repository", repo.Name))
	}
	return append(warnings, warning)
}

// Thread tells what a thread's adoption took or, in a dry run, what it would take now.
func (a adopter) Thread(ctx context.Context, name string, number int, dryRun bool) (api.AdoptedThread, error) {
	repo, policy, err := a.find(ctx, name)
	if err != nil {
		return api.AdoptedThread{}, err
	}
	p := &pass{Bot: a.Bot, id: store.ThreadID{RepositoryID: repo.ID, Number: number}, met: map[string]int64{}, dryRun: true}
	var entries []history.Entry
	var failure store.Failure
	err = a.store.Read(ctx, func(tx *store.Tx) (err error) {
		if err := p.load(tx); err != nil {
			return err
		}
		if failure, err = tx.InboxFailure(p.id); err != nil {
			return err
		}
		entries, err = cmsbot.ReadAdoption(tx, p.id)
		return err
	})
	answer := api.AdoptedThread{Number: number, State: api.AdoptionDone, Findings: []api.Finding{}}
	switch p.policy = policy; {
	case err != nil:
		return answer, err
	case !p.silent():
	case dryRun:
		entries, err = p.preview(ctx)
		answer.State, answer.Why = previewState(err)
	case !p.awaitsAdoption():
		return answer, api.Errorf(http.StatusConflict, "%s has not been adopted, or is in shadow again", repo.Name)
	default:
		entries = nil
		answer.State, answer.Why = progressState(failure)
	}
	answer.Title = p.state.View(policy).Title
	for _, entry := range entries {
		if entry.Subject == "" {
			answer.Head = entry.Commit
		} else {
			answer.Findings = append(answer.Findings, api.Finding{Subject: entry.Subject, Outcome: entry.Outcome, Why: entry.Why, CommentID: entry.CommentID})
		}
	}
	return answer, nil
}

// preview is the real adoption, on a pass that is never committed.
func (p *pass) preview(ctx context.Context) ([]history.Entry, error) {
	listed, _, err := p.readAhead(ctx)
	if err != nil {
		return nil, err
	}
	thread, err := p.readThread(ctx)
	if err != nil {
		return nil, err
	}
	moment := thread.ReadAt
	if p.awaitsAdoption() {
		moment = p.repo.AdoptedAt
	}
	findings, err := p.takeOver(ctx, thread, moment, listed)
	return cmsbot.OfAdoption(thread.HeadSHA, findings), err
}

func previewState(err error) (state, why string) {
	if _, limited := errors.AsType[*forge.RateLimitError](err); limited {
		return api.AdoptionWaiting, err.Error()
	}
	if err != nil {
		return api.AdoptionFailing, err.Error()
	}
	return api.AdoptionPreviewed, ""
}

func progressState(failure store.Failure) (state, why string) {
	switch {
	case failure.Idle:
		return api.AdoptionFailing, "it was not open at the adoption, or GitHub no longer has it; its next event adopts it"
	case failure.Count >= failuresToReport && !failure.Excused:
		return api.AdoptionFailing, failure.Error + "; the server keeps trying"
	}
	return api.AdoptionWaiting, failure.Error
}
