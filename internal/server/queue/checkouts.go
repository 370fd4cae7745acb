package queue

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// maxOpenPullRequests leaves room in an assignment. A mirror takes the older ones for closed, which costs only a fetch.
const maxOpenPullRequests = 2000

// Submodules is what the queue needs to know of the repositories that checkouts name. Package repos implements it.
type Submodules interface {
	// Submodule returns a repository that the run may read, or why it may not. With neither, the run gets
	// only what anyone could fetch. It is called outside transactions.
	Submodule(ctx context.Context, run ci.RunSpec, policy *config.Repository, name, namedBy string) (found ci.Checkout, refusal string, err error)
}

// UseSubmodules must come before Serve and Handler. Without it no job gets a private submodule.
func (q *Queue) UseSubmodules(submodules Submodules) { q.submodules = submodules }

// policyOf returns that of the run's own repository, which holds for all its checkouts.
func (q *Queue) policyOf(tx *store.Tx, run ci.RunSpec) (*config.Repository, error) {
	repo, err := tx.Repository(run.Repository.ID)
	if err != nil {
		repo.Name = run.Repository.Name
	}
	if policy := repo.PolicyIn(q.config()); policy != nil {
		return policy, store.IgnoreNotFound(err)
	}
	return &config.Repository{Checkout: config.Checkout{Submodules: true, Tags: true, LFS: true}}, store.IgnoreNotFound(err)
}

// wireCheckout is the one place that says what a checkout holds, whatever started its run.
func (q *Queue) wireCheckout(ctx context.Context, run ci.RunSpec, checkout ci.Checkout) (protocol.Checkout, error) {
	wire := protocol.Checkout{
		Repository: checkout.Repository.Name, CloneURL: checkout.CloneURL, BaseBranch: checkout.BaseBranch, BaseSHA: checkout.BaseSHA,
		Heads: lists.Map(checkout.Heads, func(head ci.Head) protocol.Head { return protocol.Head(head) }),
		Local: checkout.Local, SkipTags: q.buildTags(""),
	}
	err := q.store.Read(ctx, func(tx *store.Tx) error {
		policy, err := q.policyOf(tx, run)
		if err != nil {
			return err
		}
		wire.Submodules, wire.Tags, wire.LFS, wire.Hosts = policy.Checkout.Submodules, policy.Checkout.Tags, policy.Checkout.LFS, policy.Checkout.Hosts
		open, err := tx.OpenPullRequests(checkout.Repository.ID, maxOpenPullRequests)
		wire.OpenPullRequests = append([]int{}, open...)
		return err
	})
	return wire, err
}

// buildTags gives the patterns of the tags that integration builds make in a repository, or in any if that is empty.
func (q *Queue) buildTags(repository string) (patterns []string) {
	for _, build := range q.config().IntegrationBuilds {
		takesIn := func(b config.RepositoryBranch) bool {
			return repository == "" || strings.EqualFold(b.Repository, repository)
		}
		if pattern := build.TagPattern(); pattern != "" && !slices.Contains(patterns, pattern) && slices.ContainsFunc(build.Branches, takesIn) {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

func (q *Queue) serveAccess(w http.ResponseWriter, r *http.Request, from caller, lease protocol.Lease) error {
	attempt, err := q.readHeldAttempt(r.Context(), from, lease)
	if err != nil {
		return err
	}
	return q.answerAccess(w, r, from, attempt.RunID)
}

func (q *Queue) serveUpcomingAccess(w http.ResponseWriter, r *http.Request, from caller) error {
	jobID, _, err := q.readPreparedJob(r, from)
	if err != nil {
		return err
	}
	job, err := store.Get(r.Context(), q.store, func(tx *store.Tx) (store.Job, error) { return tx.JobByID(jobID) })
	if err != nil {
		return err
	}
	return q.answerAccess(w, r, from, job.RunID)
}

func (q *Queue) answerAccess(w http.ResponseWriter, r *http.Request, from caller, runID int64) error {
	request, err := protocol.ReadMessage[protocol.AccessRequest](r)
	if err != nil {
		return err
	}
	if len(request.Repository) > maxNameBytes || !repositoryName.MatchString(strings.ToLower(request.Repository)) {
		return fmt.Errorf("%w: write a repository as owner/name, not %.60q", protocol.ErrBadRequest, request.Repository)
	}
	access, err := q.access(r.Context(), from, runID, request)
	if err == nil {
		protocol.WriteMessage(w, access)
	}
	return err
}

func (q *Queue) access(ctx context.Context, from caller, runID int64, request protocol.AccessRequest) (access protocol.Access, err error) {
	var run ci.Run
	var policy *config.Repository
	err = q.store.Read(ctx, func(tx *store.Tx) (err error) {
		if run, err = q.RunWithoutJobs(tx, runID); err == nil {
			policy, err = q.policyOf(tx, run.RunSpec)
		}
		return err
	})
	if err != nil || q.submodules == nil {
		return access, err
	}
	asking, cancel := context.WithTimeout(ctx, 2*githubLimit)
	defer cancel()
	found, refusal, err := q.submodules.Submodule(asking, run.RunSpec, policy, request.Repository, request.NamedBy)
	if err != nil {
		return q.accessAfter(&githubError{"the server could not look up " + request.Repository, err})
	}
	if refusal == "" && found.Private {
		refusal = from.scope.refusal(found.Repository)
	}
	if refusal != "" {
		return protocol.Access{Refusal: refusal}, nil
	}
	if found.Private && !run.Reads(found.Repository.ID) {
		if err := q.store.Write(ctx, func(tx *store.Tx) error { return q.addPrivateSubmodule(tx, runID, found.Repository) }); err != nil {
			return protocol.Access{}, err
		}
	}
	access = protocol.Access{Repository: found.Repository.Name, CloneURL: found.CloneURL}
	if access.CloneToken, access.Public, err = q.cloneToken(ctx, run.RunSpec, found); err != nil {
		return q.accessAfter(&githubError{noTokenFor(request.Repository), err})
	}
	return access, nil
}

func (s Scope) refusal(private ci.Repository) string {
	if s.allows(class{Repositories: lowerSet([]string{private.Name})}) {
		return ""
	}
	return "the runner's token is not for " + private.Name
}

// admitInput is inheritSubmodules for artifacts, which may be a baseline's.
func (q *Queue) admitInput(ctx context.Context, from caller, jobID int64, input protocol.Input) error {
	source, err := store.Get(ctx, q.store, func(tx *store.Tx) (ci.Run, error) {
		attempt, err := tx.AttemptByID(input.Attempt)
		if err != nil {
			return ci.Run{}, err
		}
		return q.RunWithoutJobs(tx, attempt.RunID)
	})
	if err != nil {
		return err
	}
	return q.inheritSubmodules(ctx, from, jobID, source.RunSpec)
}

// inheritSubmodules comes before a job gets files that another run has built. They may hold that run's
// private submodules, whether or not the job's own commits name them.
func (q *Queue) inheritSubmodules(ctx context.Context, from caller, jobID int64, source ci.RunSpec) error {
	for _, repository := range source.PrivateSubmodules {
		if refusal := from.scope.refusal(repository); refusal != "" {
			return fmt.Errorf("%w: %s, which those files were built with", protocol.ErrBadRequest, refusal)
		}
		err := q.store.Write(ctx, func(tx *store.Tx) error {
			job, err := tx.JobByID(jobID)
			if err != nil {
				return err
			}
			return q.addPrivateSubmodule(tx, job.RunID, repository)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// addPrivateSubmodule hides the run from those who cannot read the repository. It also keeps the
// run's jobs, and so its artifacts, from runners whose token is not for it.
func (q *Queue) addPrivateSubmodule(tx *store.Tx, runID int64, repository ci.Repository) error {
	p, err := q.lock(tx, runID)
	if err != nil {
		return err
	}
	spec, err := specOf(p.run)
	if err != nil || spec.Reads(repository.ID) {
		return err
	}
	for _, j := range p.jobs {
		c, err := decode[class](j.Class)
		if err != nil {
			return err
		}
		c.Repositories = lowerSet(append(c.Repositories, repository.Name))
		if err := tx.SetJobClass(j.ID, encode(c)); err != nil {
			return err
		}
	}
	tx.Notify(topicQueue)
	spec.PrivateSubmodules = append(slices.Clip(spec.PrivateSubmodules), repository)
	return tx.SetRunSpec(runID, encode(spec))
}

func omissionsOf(reported protocol.Result) []ci.Omission {
	return lists.Map(reported.Omissions[:min(len(reported.Omissions), protocol.MaxOmissions)], func(o ci.Omission) ci.Omission {
		return ci.Omission{
			Repository: safetext.OneLine(o.Repository, maxNameBytes), Path: safetext.OneLine(o.Path, maxPathBytes), Reason: safetext.OneLine(o.Reason, maxPathBytes),
		}
	})
}
