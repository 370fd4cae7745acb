package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sync/errgroup"
)

// The limits on the submodules of one checkout. They also end a repository that holds itself.
const (
	maxSubmodules     = 1000
	maxSubmoduleDepth = 10
	maxNameBytes      = 200
)

// submodule is a link to a commit in a clone's index, with what .gitmodules says of its path.
type submodule struct {
	path, commit      string
	name, url, update string
	// origin is set once it is checked out.
	origin string
}

// addSubmodules does what `git submodule update --init --recursive` would, so that in the job this has nothing to do.
func (b *builder) addSubmodules(ctx context.Context, parent *clone) error {
	if !b.spec.Submodules {
		return nil
	}
	submodules, err := b.listSubmodules(ctx, parent)
	if err != nil || len(submodules) == 0 {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	var taken []string
	for _, s := range submodules {
		where := path.Join(parent.path, s.path)
		if s.update == "none" {
			b.logf("Skipped the submodule %s, which has update = none", where)
		} else if reason := s.whyUnfit(taken); reason != "" {
			b.leaveOut(where, reason)
		} else {
			taken = append(taken, s.gitDirKey())
			group.Go(func() error { return b.addSubmodule(ctx, parent, s) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var config strings.Builder
	for _, s := range submodules {
		if s.origin != "" {
			config.WriteString(section("submodule", s.name, setting{"active", "true"}, setting{"url", s.origin}))
		} else if s.name != "" {
			// The job's own `git submodule update` would fail on it.
			config.WriteString(section("submodule", s.name, setting{"update", "none"}))
		}
	}
	return parent.configure(config.String())
}

func (b *builder) listSubmodules(ctx context.Context, c *clone) ([]*submodule, error) {
	var submodules []*submodule
	for _, e := range c.index.entries {
		if e.mode() == modeSubmodule {
			submodules = append(submodules, &submodule{path: e.path, commit: e.id()})
		}
	}
	b.mu.Lock()
	b.submodules += len(submodules)
	total := b.submodules
	b.mu.Unlock()
	switch {
	case len(submodules) == 0:
		return nil, nil
	case total > maxSubmodules:
		return nil, faultf("there are more than %d submodules", maxSubmodules)
	case c.depth == maxSubmoduleDepth:
		return nil, faultf("submodules are nested more than %d deep in %s", maxSubmoduleDepth, c.path)
	}
	settings, err := c.readConfig(ctx, ".gitmodules")
	values, names := map[string]string{}, map[string]string{}
	for _, s := range settings {
		values[s.key] = s.value
	}
	for _, s := range settings {
		rest, inSection := strings.CutPrefix(s.key, "submodule.")
		if name, isPath := strings.CutSuffix(rest, ".path"); inSection && isPath {
			names[path.Clean(values[s.key])] = name
		}
	}
	for _, s := range submodules {
		s.name = names[s.path]
		s.url, s.update = values["submodule."+s.name+".url"], values["submodule."+s.name+".update"]
	}
	return submodules, err
}

// gitDirKey is the same for names that some file system takes for the same.
func (s *submodule) gitDirKey() string { return strings.ToLower(path.Clean("/"+s.name)) + "/" }

// whyUnfit keeps the name, which becomes a path, out of every directory but its own.
func (s *submodule) whyUnfit(taken []string) string {
	key := s.gitDirKey()
	parts := strings.FieldsFunc(s.name, func(r rune) bool { return r == '/' || r == '\\' })
	switch {
	case s.name == "":
		return ".gitmodules has no entry for it"
	case slices.Contains(parts, "..") || key == "//" || len(s.name) > maxNameBytes || strings.ContainsFunc(s.name+s.path, unicode.IsControl):
		return "its name is not allowed"
	case slices.ContainsFunc(taken, func(other string) bool { return strings.HasPrefix(key, other) || strings.HasPrefix(other, key) }):
		return "its name clashes with that of another submodule"
	case strings.HasPrefix(s.update, "!"):
		return "its update setting is a command"
	}
	return ""
}

func (b *builder) addSubmodule(ctx context.Context, parent *clone, s *submodule) error {
	c := &clone{
		git: git{dir: filepath.Join(parent.dir, s.path)}, gitDir: filepath.Join(parent.gitDir, "modules", s.name),
		path: path.Join(parent.path, s.path), depth: parent.depth + 1, commit: s.commit,
	}
	err := b.fillSubmodule(ctx, parent, c, s.url)
	if refused, ok := errors.AsType[*refusalError](err); ok {
		b.leaveOut(c.path, refused.reason)
		return nil
	} else if err != nil {
		return fmt.Errorf("the submodule %s: %w", c.path, err)
	}
	s.origin = c.origin.URL
	return b.addSubmodules(ctx, c)
}

func (b *builder) fillSubmodule(ctx context.Context, parent, c *clone, address string) error {
	if err := b.slots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer b.slots.Release(1)
	if !c.hasRoomIn(parent) {
		return &refusalError{"its path clashes with another"}
	}
	if err := b.locate(ctx, parent, c, address); err != nil {
		return err
	}
	if c.remote.unconfirmed && !b.spec.Tags {
		// It may have turned private since it was mirrored, which only the fetch of its tags would show.
		if _, err := c.remote.probe(ctx); err != nil {
			return err
		}
	}
	err := b.withMirror(ctx, c, func(m *mirror) error {
		if err := m.obtainSubmodule(ctx, c.remote, c.commit, b.logf); err != nil {
			return err
		}
		return b.checkOut(ctx, m, c)
	})
	if err != nil {
		if removeErr := c.remove(); removeErr != nil {
			return removeErr
		}
		return err
	}
	b.logf("Checked out the submodule %s from %s at %s", c.path, c.remote.name, c.commit)
	return b.fillLFS(ctx, c)
}

// locate prefers what is checked out in the working tree of `run local`, if that has the commit.
func (b *builder) locate(ctx context.Context, parent, c *clone, address string) (err error) {
	own := b.local.Submodules[c.path]
	if own == "" && b.local.Offline {
		return &refusalError{"it is not checked out in the project; run `git submodule update --init --recursive` there"}
	}
	c.origin, c.remote, err = b.reach(ctx, parent, address)
	if own == "" || (git{dir: own}).run(ctx, "cat-file", "-e", c.commit) != nil {
		if b.local.Offline {
			return &refusalError{"its commit is not checked out in the project; run `git submodule update --init --recursive` there"}
		}
		return err
	}
	if refused, ok := errors.AsType[*refusalError](err); ok {
		if !b.local.Repeats {
			b.logf("A server would leave out %s: %s", c.path, refused.reason)
		}
		c.origin.URL, err = own, nil
	}
	c.remote = remote{name: "the working tree", url: own, watcher: b.Fetching}
	return err
}

// hasRoomIn wants an empty directory behind no link. Where case is ignored, a tree can put a link in its way.
func (c *clone) hasRoomIn(parent *clone) bool {
	for dir := c.dir; dir != parent.dir; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
			return false
		}
	}
	entries, err := os.ReadDir(c.dir)
	return err == nil && len(entries) == 0
}
