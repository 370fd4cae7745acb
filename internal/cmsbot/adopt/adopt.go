// Package adopt runs beside cms-bot in shadow mode, and then takes its repositories over.
package adopt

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
	"github.com/pleasetest/pleasetest/internal/cmsbot/shadow"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/repos"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/thread"
)

const (
	// cms-bot counts as running if it wrote within recentWrites, on one of the watchedThreads that changed last.
	recentWrites   = time.Hour
	watchedThreads = 20
	watchParallel  = 4
	// failuresToReport is how often in a row a thread's adoption fails before the admin need not wait for it.
	failuresToReport = 4
)

// Adopter serves `pleasetest adopt`. No request of it reads more than the list of threads, or
// one thread: the adoption itself is done by each thread's inbox, which outlives them.
type Adopter struct {
	Store  *store.Store
	GitHub *forge.App
	Queue  *queue.Queue
	Repos  *repos.Directory
	Gate   shadow.Gate
	Config func() *config.Config
	Log    *zap.Logger
	// Load reads a thread for a dry run.
	Load func(*store.Tx, store.ThreadID) (*thread.Reconciliation, error)
}

// find returns a repository that can be adopted.
func (a *Adopter) find(ctx context.Context, name string) (store.Repository, *config.Repository, error) {
	repo, err := store.Get(ctx, a.Store, func(tx *store.Tx) (store.Repository, error) { return tx.RepositoryNamed(name) })
	if store.IgnoreNotFound(err) != nil {
		return repo, nil, err
	}
	switch policy := repo.ServedPolicy(a.Config()); {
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
func (a *Adopter) cmsBotID(ctx context.Context, repo store.Repository, policy *config.Repository) (int64, error) {
	login := policy.CMSBot.Account
	if id := a.Repos.People.Pinned(login); id != 0 {
		return id, nil
	}
	user, err := a.GitHub.UserByLogin(ctx, repo.InstallationID, login)
	if errors.Is(err, forge.ErrNotFound) {
		return 0, api.Errorf(http.StatusConflict, "GitHub has no account %s, which cms_bot names", login)
	}
	return user.ID, err
}

// Repository opens the gate, and gives each open thread the message that adopts it. A repeat
// only does so for those that are still without.
func (a *Adopter) Repository(ctx context.Context, name string, dryRun bool) (api.Adoption, error) {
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
		err = a.Store.Write(ctx, func(tx *store.Tx) (err error) {
			repo, adoption.Repeated, err = a.begin(tx, repo.ID, threads, now)
			return err
		})
		if err != nil {
			return api.Adoption{}, err
		}
	}
	adoption.AdoptedAt = repo.AdoptedAt
	for _, t := range threads {
		if repo.AdoptedAt.IsZero() || !t.CreatedAt.After(repo.AdoptedAt) {
			adoption.Numbers = append(adoption.Numbers, t.Number)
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
func (a *Adopter) permissionShortfall(ctx context.Context, repo store.Repository, policy *config.Repository) (string, error) {
	needs := cmsbot.NeededPermissions(a.Config(), []*config.Repository{policy})
	installations, err := a.GitHub.Installations(ctx)
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(installations, func(own forge.Installation) bool { return own.ID == repo.InstallationID })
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
func (a *Adopter) openThreads(ctx context.Context, repo store.Repository, policy *config.Repository) ([]forge.Thread, time.Time, error) {
	if _, err := a.cmsBotID(ctx, repo, policy); err != nil {
		return nil, time.Time{}, err
	}
	listed, now, err := a.Repos.Client(repo).OpenThreads(ctx)
	var threads []forge.Thread
	for _, t := range listed {
		own, selfErr := a.GitHub.IsOwnIssue(ctx, t)
		if err = errors.Join(err, selfErr); !own {
			threads = append(threads, t)
		}
	}
	return threads, now, err
}

func (a *Adopter) begin(tx *store.Tx, id int64, threads []forge.Thread, now time.Time) (repo store.Repository, repeated bool, err error) {
	if repo, err = tx.Repository(id); err != nil {
		return repo, false, err
	}
	// The configuration may have been reloaded during the listing.
	policy := repo.ServedPolicy(a.Config())
	if policy == nil || policy.Shadow {
		return repo, false, errStillInShadow(repo)
	}
	repeated = !repo.AdoptedAt.IsZero()
	if repo, err = tx.BeginAdoption(id, now.Truncate(time.Second)); err != nil {
		return repo, repeated, err
	}
	for _, t := range threads {
		threadID := store.ThreadID{RepositoryID: id, Number: t.Number}
		stored, err := tx.Thread(threadID)
		if store.IgnoreNotFound(err) != nil {
			return repo, repeated, err
		}
		message := listing{PullRequest: t.IsPullRequest}
		if !repeated {
			message.Head, message.Base, message.UpdatedAt = t.HeadSHA, t.BaseRef, t.UpdatedAt
		}
		if stored.Adoption != repo.Adoption {
			if err := inbox.EnqueueBehind(tx, threadID, inbox.KindAdopt, message); err != nil {
				return repo, repeated, err
			}
		}
	}
	return repo, repeated, outbox.EnqueueDefinitions(tx, repo, policy)
}

// warnings says whether cms-bot has written lately.
func (a *Adopter) warnings(ctx context.Context, repo store.Repository, policy *config.Repository, threads []forge.Thread, now time.Time) []string {
	slices.SortStableFunc(threads, func(a, b forge.Thread) int { return b.UpdatedAt.Compare(a.UpdatedAt) })
	threads = threads[:min(len(threads), watchedThreads)]
	writes := make([]cmsbot.Write, len(threads))
	var reading errgroup.Group
	reading.SetLimit(watchParallel)
	for i, t := range threads {
		reading.Go(func() error {
			traces, err := a.readTraces(ctx, repo, policy, t)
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
		a.Log.Warn(warning, zap.String("repository", repo.Name))
	}
	return append(warnings, warning)
}
