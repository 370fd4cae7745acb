// Package checkout builds a job's source trees with git: each repository at its
// pinned base, with the pinned heads merged onto it, and its tags, submodules and LFS files.
package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/gitmodules"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// Request is what a job needs checked out.
type Request struct {
	Workspace string
	Checkouts []protocol.Checkout
	// Run is the id of the job's run. Its jobs share one fetch of the tags.
	Run int64
	// Access asks the server about a repository on the forge. It is needed only for submodules and LFS.
	Access func(context.Context, protocol.AccessRequest) (protocol.Access, error)
	// Fetching, if set, is told when a fetch begins to add to a directory of the cache, and when it is over.
	Fetching FetchWatcher
	Log      io.Writer
}

// FetchWatcher may be called for several directories at once.
type FetchWatcher func(dir string) (done func())

func (f FetchWatcher) begin(dir string) (done func()) {
	if f == nil {
		return func() {}
	}
	return f(dir)
}

// Tree is what Prepare has checked out.
type Tree struct {
	// Dir is the name of the first checkout's directory, or "." if there is none.
	Dir string
	// Omissions are the submodules and LFS files that were left out.
	Omissions []ci.Omission

	workspace string
	clones    []*clone
}

// FaultError says that the commits name something that cannot be had. Like a
// ConflictError, and unlike every other error of this package, it is their fault.
type FaultError struct{ text string }

func (e *FaultError) Error() string { return e.text }

func faultf(format string, args ...any) error { return &FaultError{fmt.Sprintf(format, args...)} }

// refusalError is why a submodule or an LFS file is left out.
type refusalError struct{ reason string }

func (e *refusalError) Error() string { return e.reason }

// Prepare checks the repositories out side by side in the workspace, and tells the log what it does.
// Even with an error, the tree says what had been left out.
func (c *Cache) Prepare(ctx context.Context, r Request) (Tree, error) {
	tree := Tree{Dir: ".", workspace: r.Workspace}
	for _, spec := range r.Checkouts {
		if err := validate(spec); err != nil {
			return tree, fmt.Errorf("checking out %q: %w", spec.Repository, err)
		}
	}
	names, err := directories(r.Checkouts)
	if err != nil || len(names) == 0 {
		return tree, err
	}
	defer c.wakeTidy()
	tree.Dir = names[0]
	for i, spec := range r.Checkouts {
		b := &builder{Request: r, cache: c, spec: spec, root: filepath.Join(r.Workspace, names[i]), slots: semaphore.NewWeighted(parallelFetches)}
		err := b.build(ctx)
		slices.SortFunc(b.clones, func(a, b *clone) int { return strings.Compare(a.path, b.path) })
		slices.SortFunc(b.omissions, func(a, b ci.Omission) int { return strings.Compare(a.Path, b.Path) })
		tree.clones, tree.Omissions = append(tree.clones, b.clones...), append(tree.Omissions, shorten(b.omissions, protocol.MaxOmissions/len(names))...)
		if err != nil {
			return tree, fmt.Errorf("checking out %s: %w", spec.Repository, b.own().explainTimeout(ctx, err))
		}
	}
	return tree, nil
}

// shorten lets the last omission that is kept stand for the rest.
func shorten(omissions []ci.Omission, most int) []ci.Omission {
	if most = max(most, 1); len(omissions) > most {
		omissions[most-1].Reason += fmt.Sprintf("; the log names %d more that were left out", len(omissions)-most)
		return omissions[:most]
	}
	return omissions
}

// parallelFetches bounds the submodules, and the LFS objects of each, that are fetched at once.
const parallelFetches = 8

// builder makes one checkout with all that is in it.
type builder struct {
	Request
	cache *Cache
	spec  protocol.Checkout
	local ci.Local
	hosts gitmodules.Hosts
	root  string
	slots *semaphore.Weighted

	// mu guards the log too.
	mu         sync.Mutex
	clones     []*clone
	omissions  []ci.Omission
	submodules int
	lfsBytes   int64
}

func (b *builder) build(ctx context.Context) error {
	spec := b.spec
	if spec.Local != nil {
		b.local = *spec.Local
	}
	origin := gitmodules.Address{URL: cmp.Or(b.local.Origin, spec.CloneURL), Repository: spec.Repository}
	b.hosts = gitmodules.Hosts{Forge: gitmodules.HostOf(origin.URL), Others: spec.Hosts}
	top := &clone{
		git: git{dir: b.root}, gitDir: filepath.Join(b.root, ".git"), commit: spec.BaseSHA, branch: spec.BaseBranch,
		origin: origin, remote: b.own(),
	}
	err := b.withMirror(ctx, top, func(m *mirror) error {
		if err := m.obtainPins(ctx, top.remote, spec, b.logf); err != nil {
			return err
		}
		if err := b.checkOut(ctx, m, top); err != nil {
			return err
		}
		b.logf("Checked out %s %s at %s", spec.Repository, spec.BaseBranch, spec.BaseSHA)
		return b.mergeHeads(ctx, top)
	})
	if err != nil {
		return err
	}
	if err := b.fillLFS(ctx, top); err != nil {
		return err
	}
	return b.addSubmodules(ctx, top)
}

// own is the remote of the checkout's own repository.
func (b *builder) own() remote {
	return b.onGitHub(remote{name: b.spec.Repository, url: b.spec.CloneURL}, b.spec.CloneToken, b.spec.Public)
}

func (b *builder) onGitHub(r remote, token string, public bool) remote {
	r.onGitHub, r.token, r.public, r.tokenPause, r.watcher = true, token, public, b.cache.tokenPause, b.Fetching
	return r
}

// withMirror lets work make a clone from its mirror, and lets it try again if that proves to be damaged.
func (b *builder) withMirror(ctx context.Context, c *clone, work func(*mirror) error) error {
	m := b.cache.mirrorOf(c.remote)
	err := m.use(ctx, work)
	if err != nil && !explained(err) && m.discardIfDamaged(ctx) {
		b.logf("The cached copy of %s was damaged; starting afresh", c.remote.name)
		if err = c.remove(); err == nil {
			err = m.use(ctx, work)
		}
	}
	if err == nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.clones = append(b.clones, c)
	}
	return err
}

// explained tells the errors that no damage to a mirror can be behind.
func explained(err error) bool {
	_, conflict := errors.AsType[*ConflictError](err)
	_, refused := errors.AsType[*refusalError](err)
	return conflict || refused || IsOutage(err)
}

func (b *builder) logf(format string, args ...any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	fmt.Fprintln(b.Log, safetext.OneLine(fmt.Sprintf(format, args...), 2*protocol.MaxDetailBytes))
}

func (b *builder) leaveOut(path, reason string) {
	b.logf("Left out %s: %s", path, reason)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.omissions = append(b.omissions, ci.Omission{
		Repository: b.spec.Repository, Path: safetext.OneLine(path, protocol.MaxDetailBytes), Reason: safetext.OneLine(reason, protocol.MaxDetailBytes),
	})
}

// reach says how to fetch what a file of the clone names. The server is asked about all that is on the forge,
// each time: a mirror may hold what only another job was allowed.
func (b *builder) reach(ctx context.Context, namedBy *clone, written string) (gitmodules.Address, remote, error) {
	address, err := b.hosts.Resolve(written, namedBy.origin.URL)
	if err != nil {
		return address, remote{}, &refusalError{err.Error()}
	}
	if address.Repository != "" {
		access, err := b.Access(ctx, protocol.AccessRequest{Repository: address.Repository, NamedBy: namedBy.origin.Repository})
		switch {
		case err != nil:
			return address, remote{}, fmt.Errorf("asking the server about %s: %w", address.Repository, err)
		case access.Outage != "":
			return address, remote{}, &FetchError{Outage: true, err: errors.New(access.Outage)}
		case access.Refusal != "":
			return address, remote{}, &refusalError{access.Refusal}
		case access.CloneURL != "":
			address = gitmodules.Address{URL: access.CloneURL, Repository: access.Repository}
			return address, b.onGitHub(remote{name: access.Repository, url: access.CloneURL}, access.CloneToken, access.Public), validateURL(access.CloneURL)
		case access.Public && gitmodules.HostOf(address.URL) == gitmodules.HostOf(b.spec.CloneURL):
			return address, b.onGitHub(b.unconfirmed(address), access.CloneToken, true), nil
		}
	}
	return address, b.unconfirmed(address), nil
}

func (b *builder) unconfirmed(address gitmodules.Address) remote {
	r := remote{name: cmp.Or(address.Repository, address.URL), url: address.URL, unconfirmed: true, hosts: b.hosts, onGitHub: address.Repository != ""}
	r.watcher = b.Fetching
	switch {
	case b.spec.Local != nil:
		r.whyUnreadable = r.name + " does not exist, or needs credentials; get it in your own checkout first"
	case address.Repository != "":
		r.whyUnreadable = ci.WhyUnreadable(r.name)
	default:
		r.whyUnreadable = r.name + " does not exist, or needs credentials"
	}
	return r
}
