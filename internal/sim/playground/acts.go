package playground

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/text/textfile"
)

const (
	maxFormBytes = 64 << 10
	// maxText is in characters, for a comment or a file.
	maxText  = 4000
	maxTitle = 200
	// maxLines bounds how long a job takes, since each line of a file may be a test.
	maxLines = 40
)

// actionLimit bounds how often visitors may do something, since the stand-in keeps everything in memory.
type actionLimit struct {
	what string
	most int
}

var (
	comments = actionLimit{"comments", 500}
	pushes   = actionLimit{"pushes", 200}
	pulls    = actionLimit{"pull requests", 20}
)

func (s *site) spend(a actionLimit) error {
	if s.spent[a] >= a.most {
		return api.Errorf(http.StatusTooManyRequests, "The playground takes %d %s. Start the demo again for more.", a.most, a.what)
	}
	s.spent[a]++
	return nil
}

// act serves a form, and then sends the browser to the thread that it was about.
func (s *site) act(do func(*http.Request) (*fakegithub.Thread, error)) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		if err := r.ParseForm(); err != nil {
			if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
				return api.Errorf(http.StatusRequestEntityTooLarge, "That is too long: the playground takes %d characters.", maxText)
			}
			return api.Errorf(http.StatusBadRequest, "The form cannot be read: %v.", err)
		}
		s.acting.Lock()
		defer s.acting.Unlock()
		thread, err := do(r)
		if err == nil {
			http.Redirect(w, r, PathOf(thread), http.StatusSeeOther)
		}
		return err
	}
}

// textField reads what was typed, with plain line ends.
func textField(r *http.Request, name string, most int) (string, error) {
	text := textfile.Normalize(r.PostForm.Get(name))
	switch {
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return "", api.Errorf(http.StatusBadRequest, "The %s is not text in UTF-8.", name)
	case utf8.RuneCountInString(text) > most:
		return "", api.Errorf(http.StatusRequestEntityTooLarge, "The %s is too long: the playground takes %d characters.", name, most)
	}
	return text, nil
}

func (s *site) chosenLogin(r *http.Request) (string, error) {
	login := r.PostForm.Get("as")
	if !slices.ContainsFunc(s.Roles, func(role Role) bool { return role.Login == login }) {
		return "", api.Errorf(http.StatusBadRequest, "Choose one of the roles.")
	}
	return login, nil
}

func (s *site) comment(r *http.Request) (*fakegithub.Thread, error) {
	thread, threadErr := s.thread(r)
	login, roleErr := s.chosenLogin(r)
	body, bodyErr := textField(r, "comment", maxText)
	if err := cmp.Or(threadErr, roleErr, bodyErr); err != nil {
		return nil, err
	}
	if strings.TrimSpace(body) == "" {
		return nil, api.Errorf(http.StatusBadRequest, "Write a comment first.")
	}
	if err := s.spend(comments); err != nil {
		return nil, err
	}
	_, err := thread.Comment(login, body)
	return thread, err
}

// changesAt returns the project's sources, or the prepared changes that would alter a commit or a branch.
func (s *site) changesAt(ctx context.Context, ref string) []Change {
	if s.Project != nil {
		return s.Project.Sources(ctx)
	}
	return slices.DeleteFunc(slices.Clone(s.Changes), func(c Change) bool {
		content, _ := s.Repo.File(ref, c.Path)
		return c.Edit(content) == content
	})
}

func (s *site) chosenChange(r *http.Request, ref string) (fakegithub.Change, error) {
	for _, c := range s.changesAt(r.Context(), ref) {
		if c.ID == r.PostForm.Get("change") {
			content, _ := s.Repo.File(ref, c.Path)
			return fakegithub.Change{Message: c.Title, Files: map[string]string{c.Path: c.Edit(content)}}, nil
		}
	}
	return fakegithub.Change{}, api.Errorf(http.StatusConflict, "Choose one of the changes on offer.")
}

func (s *site) openPull(r *http.Request) (*fakegithub.Thread, error) {
	login, roleErr := s.chosenLogin(r)
	title, titleErr := textField(r, "title", maxTitle)
	change, changeErr := s.chosenChange(r, s.Branch)
	if err := cmp.Or(roleErr, titleErr, changeErr); err != nil {
		return nil, err
	}
	if err := s.spend(pulls); err != nil {
		return nil, err
	}
	title = cmp.Or(strings.Join(strings.Fields(title), " "), change.Message)
	return s.Repo.OpenPull(fakegithub.NewPull{Author: login, Title: title, Base: s.Branch, Change: change})
}

func (s *site) editedFile(r *http.Request, head string) (change fakegithub.Change, err error) {
	path := r.PostForm.Get("path")
	if !slices.Contains(s.DataFiles, path) {
		return change, api.Errorf(http.StatusForbidden, "Only these files can be edited: %s.", strings.Join(s.DataFiles, ", "))
	}
	content, err := textField(r, "file", maxText)
	if err != nil {
		return change, err
	}
	content = strings.TrimRight(content, "\n") + "\n"
	if strings.Count(content, "\n") > maxLines {
		return change, api.Errorf(http.StatusRequestEntityTooLarge, "The file is too long: the playground takes %d lines.", maxLines)
	}
	if old, _ := s.Repo.File(head, path); old == content {
		return change, api.Errorf(http.StatusConflict, "Nothing has changed in %s.", path)
	}
	return fakegithub.Change{Message: "Edit " + path, Files: map[string]string{path: content}}, nil
}

func (s *site) pushChange(r *http.Request) (*fakegithub.Thread, error) {
	return s.push(r, s.chosenChange)
}

func (s *site) pushEdit(r *http.Request) (*fakegithub.Thread, error) {
	return s.push(r, s.editedFile)
}

// push commits as the pull request's author.
func (s *site) push(r *http.Request, changeOn func(*http.Request, string) (fakegithub.Change, error)) (*fakegithub.Thread, error) {
	thread, err := s.openPullAt(r)
	if err != nil {
		return nil, err
	}
	change, err := changeOn(r, thread.View().Head)
	if err != nil {
		return nil, err
	}
	if err := s.spend(pushes); err != nil {
		return nil, err
	}
	if _, err := thread.Push(change); err != nil {
		return nil, err
	}
	awaitNextSecond()
	return thread, nil
}

// awaitNextSecond follows a push: GitHub's times are whole seconds, and the bot refuses a command from the second of a push.
func awaitNextSecond() { time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }

// openPullAt returns the pull request that the path names, if it is open.
func (s *site) openPullAt(r *http.Request) (*fakegithub.Thread, error) {
	thread, err := s.thread(r)
	if err == nil && (!thread.View().IsPull || thread.View().State != "open") {
		return nil, api.Errorf(http.StatusConflict, "Only an open pull request takes a push or a merge.")
	}
	return thread, err
}
