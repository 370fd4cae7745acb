package playground

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

// Project is the visitor's own checkout, from which changes come in place of prepared ones.
type Project interface {
	// Sources lists what can be proposed.
	Sources(ctx context.Context) []Change
	// Import brings a source as it now is into the repository, and returns its commit.
	Import(ctx context.Context, id string) (string, error)
}

// chosenSource imports what the form names, unless that has the same files as the branch or commit at.
func (s *site) chosenSource(r *http.Request, at string) (source Change, commit string, err error) {
	sources := s.Project.Sources(r.Context())
	i := slices.IndexFunc(sources, func(c Change) bool { return c.ID == r.PostForm.Get("change") })
	if i < 0 {
		return source, "", api.Errorf(http.StatusConflict, "Choose one of the changes on offer.")
	}
	source = sources[i]
	if commit, err = s.Project.Import(r.Context(), source.ID); err != nil {
		return source, "", api.Errorf(http.StatusConflict, "%s cannot be used: %v.", source.Title, err)
	}
	if s.Repo.SameFiles(commit, at) {
		return source, "", api.Errorf(http.StatusConflict, "%s has no change. Edit a file in your checkout, and try again.", source.Title)
	}
	return source, commit, nil
}

func (s *site) openFromProject(r *http.Request) (*fakegithub.Thread, error) {
	login, roleErr := s.chosenLogin(r)
	title, titleErr := textField(r, "title", maxTitle)
	if err := cmp.Or(roleErr, titleErr); err != nil {
		return nil, err
	}
	source, commit, err := s.chosenSource(r, s.Branch)
	if err == nil {
		err = s.spend(pulls)
	}
	if err != nil {
		return nil, err
	}
	title = cmp.Or(strings.Join(strings.Fields(title), " "), source.Title)
	defer awaitNextSecond()
	return s.Repo.OpenPull(fakegithub.NewPull{Author: login, Title: title, Base: s.Branch, Head: commit})
}

func (s *site) pushFromProject(r *http.Request) (*fakegithub.Thread, error) {
	thread, err := s.openPullAt(r)
	if err != nil {
		return nil, err
	}
	_, commit, err := s.chosenSource(r, thread.View().Head)
	if err == nil {
		err = s.spend(pushes)
	}
	if err != nil {
		return nil, err
	}
	defer awaitNextSecond()
	return thread, thread.ResetHead(commit)
}

// merge is GitHub's own button, for a project whose bot leaves the merge to people.
func (s *site) merge(r *http.Request) (*fakegithub.Thread, error) {
	thread, err := s.openPullAt(r)
	if err != nil {
		return nil, err
	}
	if err := thread.Merge(fakegithub.AdminLogin, ""); err != nil {
		return nil, api.Errorf(http.StatusConflict, "GitHub would refuse: %v.", err)
	}
	return thread, nil
}
