package labels

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
)

// The repositories of a branch's standing `with` are pinned with each request. They are no companions:
// they name no pull request, so they set no label and block nothing.

func besideKey(with config.RepositoryBranch, base string) string {
	return with.Repository + " " + with.Branch + " " + base
}

func (f Beside) apply(st *step) {
	c := f.Checkout
	found := beside{
		Repo: f.With.Repository, RepoID: c.Repository.ID, InstallationID: c.Repository.InstallationID,
		Private: c.Private, CloneURL: c.CloneURL, Branch: c.BaseBranch, Tip: c.BaseSHA, Problem: f.Problem,
	}
	for _, p := range st.awaitingLookups() {
		p.Beside = withEntry(p.Beside, besideKey(f.With, f.Base), found)
	}
}

func (b beside) export() ci.Checkout {
	return ci.Checkout{
		Repository: ci.Repository{ID: b.RepoID, Name: b.Repo, InstallationID: b.InstallationID},
		CloneURL:   b.CloneURL, Private: b.Private, BaseBranch: b.Branch, BaseSHA: b.Tip,
	}
}

// pinBeside returns where each repository of the standing `with` is now.
func (j *judging) pinBeside() (pinned []beside, _ *outcome) {
	for _, with := range j.branch().With {
		found, known := j.pending.Beside[besideKey(with, j.Head.Base)]
		switch {
		case !known:
			return nil, &outcome{need: NeedBeside{With: with, Base: j.Head.Base}}
		case found.Problem != "":
			// Even a push is told, as no later one will be tested either.
			return nil, &outcome{verdict: Refused, why: whyNotBeside(with.Repository, found.Problem), reply: true}
		}
		pinned = append(pinned, found)
	}
	return pinned, nil
}

// lacksBeside names a repository that the policy has come to list since a run was asked for, or is empty.
func (r *reading) lacksBeside(waiting run) string {
	for _, with := range r.branch().With {
		if !slices.ContainsFunc(waiting.Beside, func(b beside) bool { return strings.EqualFold(b.Repo, with.Repository) }) {
			return with.Repository
		}
	}
	return ""
}
