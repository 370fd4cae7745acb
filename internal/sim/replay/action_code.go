package replay

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

// Limits on what one step makes up.
const (
	maxCommits = 1000
	maxFiles   = 10_000
)

type openAction struct {
	Title     string            `yaml:"title"`
	Body      string            `yaml:"body"`
	Draft     bool              `yaml:"draft"`
	Fork      bool              `yaml:"fork"`
	Files     files             `yaml:"files"`
	BaseFiles map[string]string `yaml:"base_files"`
	Commits   number            `yaml:"commits"`
	ManyFiles struct {
		Dir   string `yaml:"dir"`
		Count number `yaml:"count"`
	} `yaml:"many_files"`

	author string
}

func (a *openAction) check(c *checker) {
	if slices.ContainsFunc(c.scenario.Steps.V[:c.index], func(s *step) bool { return s.Open.Set }) {
		c.refuse("comes a second time", `to reopen, write "button: {by: LOGIN, state: open}"`)
	}
	c.opened, a.author = true, c.scenario.Author.V
	c.within(a.Commits, "commits", 1, maxCommits)
	c.within(a.ManyFiles.Count, "count", 0, maxFiles)
	a.Title = cmp.Or(a.Title, "A change")
}

func (a *openAction) do(p *player) (err error) {
	if p.scenario.Kind.V == kindIssue {
		p.thread, err = p.world.repo.OpenIssue(fakegithub.NewIssue{Number: threadNumber, Author: a.author, Title: a.Title, Body: a.Body})
		return err
	}
	change := p.change(a.Files, p.world.base, p.world.base)
	change.Commits, change.Restore = a.Commits.V, nil
	for i := range a.ManyFiles.Count.V {
		change.Files[path.Join(a.ManyFiles.Dir, fmt.Sprintf("f%d.cc", i))] = fmt.Sprintf("file %d\n", i)
	}
	p.thread, err = p.world.repo.OpenPull(fakegithub.NewPull{
		Number: threadNumber, Author: a.author, Title: a.Title, Body: a.Body,
		Draft: a.Draft, Fork: a.Fork, Base: p.world.base, Change: change,
	})
	return err
}

func (a *openAction) String() string {
	description := a.author + " opens " + yamlfile.Quote(a.Title)
	if a.Draft {
		description += " as a draft"
	}
	return description + listPaths(a.Files)
}

type pushAction struct {
	By         text              `yaml:"by"`
	Files      files             `yaml:"files"`
	Modes      map[string]string `yaml:"modes"`
	Force      bool              `yaml:"force"`
	Commits    number            `yaml:"commits"`
	CommitDate number            `yaml:"commit_date"`
}

func (a *pushAction) check(c *checker) {
	c.needPull()
	c.by(&a.By, c.scenario.Author.V)
	c.within(a.Commits, "commits", 1, maxCommits)
	c.within(a.CommitDate, "commit_date", -maxSeconds, maxSeconds)
}

func (a *pushAction) do(p *player) error {
	change := p.change(a.Files, p.thread.View().Base, p.thread.View().Head)
	change.By, change.Commits = a.By.V, a.Commits.V
	maps.Copy(change.Modes, a.Modes)
	change.Date = p.clock.Now().Add(time.Duration(a.CommitDate.V) * time.Second)
	push := p.thread.Push
	if a.Force {
		push = p.thread.ForcePush
	}
	_, err := push(change)
	return err
}

func (a *pushAction) String() string {
	if a.Force {
		return a.By.V + " force-pushes" + listPaths(a.Files)
	}
	return a.By.V + " pushes" + listPaths(a.Files)
}

type rebaseAction struct {
	Upstream files `yaml:"upstream"`
	Files    files `yaml:"files"`
}

func (a *rebaseAction) check(c *checker) { c.needPull() }

func (a *rebaseAction) do(p *player) error {
	base := p.thread.View().Base
	upstream := p.change(a.Upstream, base, base)
	upstream.Restore = nil
	if _, err := p.world.repo.Commit(base, upstream); err != nil {
		return err
	}
	_, err := p.thread.Rewrite(p.change(a.Files, base, base))
	return err
}

func (a *rebaseAction) String() string { return "the base moves on, and the author rebases" }

type raceAction struct {
	Files files `yaml:"files"`
}

func (a *raceAction) check(c *checker) { c.needPull() }

func (a *raceAction) do(p *player) error {
	view := p.thread.View()
	if view.State == stateMerged {
		return errors.New("the pull request is merged, so there is no merge left to race")
	}
	thread, change := p.thread, p.change(a.Files, view.Base, view.Head)
	p.world.github.BeforeNextMerge(func() {
		if _, err := thread.Push(change); err != nil {
			p.faults.add(fmt.Errorf("the push that races the merge: %w", err))
		}
	})
	return nil
}

func (a *raceAction) String() string { return "a push will race the next merge" + listPaths(a.Files) }

// base is the branch that the pull request is for, or will be.
func (p *player) base() string {
	if p.thread != nil && p.thread.View().IsPull {
		return p.thread.View().Base
	}
	return p.world.base
}

// change makes a commit of files on top of parent. One without content is deleted
// if the base has it, and otherwise taken out of the pull request.
func (p *player) change(contents files, base, parent string) fakegithub.Change {
	change := fakegithub.Change{Files: map[string]string{}, Modes: map[string]string{}}
	for name, content := range contents {
		if content != nil {
			change.Files[name] = *content
			if _, exists := p.world.repo.File(parent, name); !exists && p.options.isScript(*content) {
				change.Modes[name] = executable
			}
		} else if _, onBase := p.world.repo.File(base, name); onBase {
			change.Delete = append(change.Delete, name)
		} else {
			change.Restore = append(change.Restore, name)
		}
	}
	return change
}

func listPaths(contents files) string {
	const shown = 3
	paths := slices.Sorted(maps.Keys(contents))
	if len(paths) == 0 {
		return ""
	}
	if len(paths) > shown {
		paths = append(paths[:shown], fmt.Sprintf("%d more", len(paths)-shown))
	}
	return ": " + strings.Join(paths, ", ")
}
