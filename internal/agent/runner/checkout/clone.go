package checkout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/pleasetest/pleasetest/internal/ci/gitmodules"
)

// clone is a checkout's own repository, or one of its submodules. It shares no file
// with its mirror, so nothing done to either reaches the other.
type clone struct {
	git
	gitDir string
	// path starts at the checkout's root, and depth counts the clones above.
	path  string
	depth int
	// commit is checked out first. It is the tip of origin's branch, if that is set.
	commit, branch string
	// origin is what the job sees as its remote. It is not where `run local` fetches from.
	origin gitmodules.Address
	remote remote
	index  *index
}

func (c *clone) indexPath() string { return filepath.Join(c.gitDir, "index") }

// readIndex also looks for files that git could not read, which it can report and still exit 0.
func (c *clone) readIndex() error {
	data, err := os.ReadFile(c.indexPath())
	if err != nil {
		return err
	}
	if c.index, err = parseIndex(data); err != nil {
		return err
	}
	for _, e := range c.index.entries {
		if e.mode() != modeSubmodule && !e.written() {
			return fmt.Errorf("git could not check out %.200q", e.path)
		}
	}
	return nil
}

// remove leaves an empty directory, as git does for a submodule that is not checked out.
func (c *clone) remove() error {
	return errors.Join(os.RemoveAll(c.gitDir), os.RemoveAll(c.dir), os.Mkdir(c.dir, 0o777))
}

// checkOut writes the files straight from the mirror, while the tags are fetched and the history is copied.
func (b *builder) checkOut(ctx context.Context, m *mirror, c *clone) error {
	if err := c.create(ctx); err != nil {
		return err
	}
	var refs map[string]string
	steps, stepsCtx := errgroup.WithContext(ctx)
	steps.Go(func() (err error) {
		if b.spec.Tags {
			if refs, err = m.tags(stepsCtx, c.remote, b.Run); err != nil {
				return err
			}
		}
		return m.copyObjects(stepsCtx, filepath.Join(c.gitDir, "objects"))
	})
	steps.Go(func() error {
		borrowing := git{dir: c.dir, env: []string{"GIT_OBJECT_DIRECTORY=" + filepath.Join(m.dir, "objects")}}
		if err := borrowing.run(stepsCtx, "checkout", "--quiet", "--detach", c.commit, "--"); err != nil {
			return blameTree(err)
		}
		return c.readIndex()
	})
	if err := steps.Wait(); err != nil {
		return err
	}
	var packed []byte
	if c.branch != "" {
		packed = fmt.Appendf(packed, "%s refs/remotes/origin/%s\n", c.commit, c.branch)
	}
	for _, ref := range slices.Sorted(maps.Keys(refs)) {
		if !matchesAny(b.spec.SkipTags, strings.TrimPrefix(ref, tagRefs)) {
			packed = fmt.Appendf(packed, "%s %s\n", refs[ref], ref)
		}
	}
	return os.WriteFile(filepath.Join(c.gitDir, "packed-refs"), packed, 0o666)
}

// blameTree is for a tree that git refuses to work on, such as one whose .gitmodules is a link or is broken.
func blameTree(err error) error {
	if gitSaid(err, "error: invalid path '") || gitSaid(err, "fatal: bad config line") && gitSaid(err, ".gitmodules") {
		return faultf("%v", err)
	}
	return err
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name)
		return matches
	})
}

// create makes the empty repository. A submodule and its git directory find each other
// by relative paths, since the workspace is elsewhere in the sandbox.
func (c *clone) create(ctx context.Context) error {
	if err := errors.Join(os.MkdirAll(c.dir, 0o777), os.MkdirAll(filepath.Dir(c.gitDir), 0o777)); err != nil {
		return err
	}
	args := []string{"init", "--quiet", "--template="}
	config := section("remote", "origin", setting{"url", c.origin.URL}, setting{"fetch", "+refs/heads/*:refs/remotes/origin/*"})
	if c.depth == 0 {
		if err := c.run(ctx, args...); err != nil {
			return err
		}
		return c.configure(config)
	}
	toGitDir, errThere := filepath.Rel(c.dir, c.gitDir)
	toFiles, errBack := filepath.Rel(c.gitDir, c.dir)
	if err := errors.Join(errThere, errBack, c.run(ctx, append(args, "--separate-git-dir", c.gitDir)...)); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(c.dir, ".git"), []byte("gitdir: "+toGitDir+"\n"), 0o666); err != nil {
		return err
	}
	return c.configure(section("core", "", setting{"worktree", toFiles}) + config)
}

// configure adds to the clone's configuration, without a process for each setting.
func (c *clone) configure(text string) error {
	file, err := os.OpenFile(filepath.Join(c.gitDir, "config"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, text)
	return errors.Join(err, file.Close())
}

var configEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func section(kind, name string, settings ...setting) string {
	if name != "" {
		kind += ` "` + configEscapes.Replace(name) + `"`
	}
	text := "[" + kind + "]\n"
	for _, s := range settings {
		text += "\t" + s.key + ` = "` + configEscapes.Replace(s.value) + "\"\n"
	}
	return text
}

// readConfig returns the settings of a committed file in git's format, in order, or none if there is no such file.
func (c *clone) readConfig(ctx context.Context, name string) ([]setting, error) {
	e, found := c.index.find(name)
	if !found || !e.regular() {
		return nil, nil
	}
	where := path.Join(c.path, name)
	if e.size() > gitmodules.MaxBytes {
		return nil, faultf("%s is over the limit of %d bytes", where, gitmodules.MaxBytes)
	}
	var listing strings.Builder
	_, err := c.copyOutput(ctx, &listing, "config", "--no-includes", "--file", name, "--null", "--list")
	if failure, ok := errors.AsType[*gitError](err); ok {
		if _, line, bad := strings.Cut(failure.output, "fatal: bad config line "); bad {
			number, _, _ := strings.Cut(line, " ")
			return nil, faultf("git cannot read line %.10s of %s", number, where)
		}
	}
	var settings []setting
	for entry := range strings.SplitSeq(strings.TrimSuffix(listing.String(), "\x00"), "\x00") {
		key, value, _ := strings.Cut(entry, "\n")
		settings = append(settings, setting{key, value})
	}
	return settings, err
}
