package repos

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/server/forge"
)

// maxChangedPaths bounds the reading of a pull request for an admin's run.
const maxChangedPaths = 100_000

var pullRef = regexp.MustCompile(`^(?:(?:refs/)?pull/|#)([1-9]\d{0,8})(?:/head)?$`)

// ResolveRef pins the code of an admin's run. Its errors are for that admin.
func (d *Directory) ResolveRef(ctx context.Context, repository, ref, branch string) (plan.Source, error) {
	source, err := d.readSource(ctx, repository, ref, branch)
	policy := d.Config().Repository(repository)
	if own := source.Checkout; err == nil && policy != nil && policy.PipelineFile != nil {
		source.File, err = ReadPipelineFile(ctx, d.clientOf(own.Repository), policy.PipelineFile.Path, own.BaseSHA, own.Heads)
	}
	if err == nil && policy != nil {
		source.Beside, err = d.pinAllBeside(ctx, source.Checkout, policy.With(source.Checkout.BaseBranch))
	}
	if refusal, ok := errors.AsType[*BesideError](err); ok {
		return source, api.Errorf(http.StatusBadRequest, "%v; see `pleasetest doctor`", refusal)
	}
	_, explained := errors.AsType[*api.Error](err)
	switch {
	case err == nil || explained:
		return source, err
	case errors.Is(err, ErrNotServed):
		return source, api.Errorf(http.StatusNotFound, "the App is not installed on %s; see `pleasetest doctor`", repository)
	case errors.Is(err, forge.ErrNotFound):
		return source, api.Errorf(http.StatusNotFound, "%s has no branch, tag, commit or pull request %.100q; has it been pushed?", repository, ref)
	}
	return source, api.Errorf(http.StatusBadGateway, "GitHub did not resolve %.100q: %v", ref, err)
}

func (d *Directory) readSource(ctx context.Context, repository, ref, branch string) (source plan.Source, err error) {
	repo, err := d.Find(ctx, repository, 0)
	if err != nil {
		return source, err
	}
	client := d.Client(repo)
	source.Checkout = ci.Checkout{
		Repository: ci.Repository{ID: repo.ID, Name: repo.Name, InstallationID: repo.InstallationID}, CloneURL: repo.CloneURL, Private: repo.Private,
	}
	if match := pullRef.FindStringSubmatch(ref); match != nil {
		if branch != "" {
			return source, api.Errorf(http.StatusBadRequest, "a pull request is tested on its own base branch; leave out --branch")
		}
		number, _ := strconv.Atoi(match[1]) // the pattern has checked it
		err := pinPullRequest(ctx, client, number, &source)
		return source, err
	}
	sha, own, err := client.Resolve(ctx, ref)
	if err != nil {
		return source, err
	}
	found, err := d.GitHub.RepositoryByName(ctx, repo.InstallationID, repo.Name)
	if err != nil {
		return source, err
	}
	// A branch that the configuration does not know is work meant for the default one.
	if policy := d.Config().Repository(repository); policy == nil || policy.Branch(own) == nil {
		own = ""
	}
	source.Checkout.BaseSHA, source.Checkout.BaseBranch = sha, cmp.Or(branch, own, found.DefaultBranch)
	merged, err := isOnAny(ctx, client, sha, append([]string{found.DefaultBranch}, d.builtBranches(repository)...))
	source.Unmerged = !merged
	return source, err
}

func pinPullRequest(ctx context.Context, client *forge.Repo, number int, source *plan.Source) error {
	pull, err := client.PullRequest(ctx, number)
	if err != nil {
		return err
	}
	tip, err := client.BranchTip(ctx, pull.BaseRef)
	if err != nil {
		return err
	}
	changes, err := client.Changes(ctx, number, tip, pull.HeadSHA, maxChangedPaths)
	if changes.TooMany {
		return api.Errorf(http.StatusBadRequest, "the pull request changes over %d paths; give its head commit as the ref", maxChangedPaths)
	}
	source.Checkout.BaseBranch, source.Checkout.BaseSHA = pull.BaseRef, tip
	source.Checkout.Heads, source.Unmerged = []ci.Head{{PullRequest: number, SHA: pull.HeadSHA}}, true
	for _, file := range changes.Files {
		source.ChangedPaths = append(source.ChangedPaths, file.Path)
	}
	return err
}

// builtBranches are those of a repository whose code gets every secret anyway, in integration builds.
func (d *Directory) builtBranches(repository string) (branches []string) {
	for _, build := range d.Config().IntegrationBuilds {
		for _, built := range build.Branches {
			if strings.EqualFold(built.Repository, repository) && !slices.Contains(branches, built.Branch) {
				branches = append(branches, built.Branch)
			}
		}
	}
	return branches
}

// isOnAny tells whether one of the branches has a commit. It goes by their tips, as a tag can have a branch's name.
func isOnAny(ctx context.Context, client *forge.Repo, sha string, branches []string) (bool, error) {
	for _, branch := range branches {
		tip, err := client.BranchTip(ctx, branch)
		if errors.Is(err, forge.ErrNotFound) {
			continue
		}
		on := tip == sha
		if err == nil && !on {
			on, err = client.OnBranch(branch).IsAncestor(ctx, sha, tip)
		}
		if on || err != nil {
			return on, err
		}
	}
	return false, nil
}
