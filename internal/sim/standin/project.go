package standin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/gitmodules"
	"github.com/pleasetest/pleasetest/internal/cli/localrun"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub/gitmem"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Project is someone's checkout, or a plain directory, from which the stand-in and the runners borrow. It is only read.
type Project struct {
	// Tree's Root is empty for a plain directory.
	Tree             localrun.Tree
	root, repository string
	// dir holds the snapshots. The first of each repository borrows from the later ones.
	dir     string
	objects objects

	mu        sync.Mutex
	snapshots int
	local     ci.Local
}

// OpenProject reads no file yet. The repository's name helps to tell which host it is on.
func OpenProject(ctx context.Context, root, repository string) (p *Project, err error) {
	p = &Project{repository: repository, local: ci.Local{Submodules: map[string]string{}, Offline: true}}
	info, err := os.Stat(root)
	if err != nil || !info.IsDir() {
		return nil, fmt.Errorf("--project: %s is not a directory", root)
	}
	if p.root, err = filepath.Abs(root); err != nil {
		return nil, err
	}
	if _, err := os.Lstat(filepath.Join(root, ".git")); err == nil {
		if p.Tree, err = localrun.OpenTree(ctx, p.root); err != nil {
			return nil, err
		}
	}
	if p.dir, err = TempDir("pleasetest-project-"); err != nil {
		return nil, err
	}
	p.objects.gitDir = filepath.Join(p.dir, "0.git")
	return p, nil
}

// TempDir makes a temporary directory, whose path is absolute even if $TMPDIR is not.
func TempDir(prefix string) (string, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, prefix)
}

// Close removes all that was made of the project.
func (p *Project) Close() error {
	p.objects.reset()
	return os.RemoveAll(p.dir)
}

// Git runs in the project's own bare repository, which has the objects of the checkout and of every snapshot.
func (p *Project) Git(ctx context.Context, args ...string) (string, error) {
	return localrun.Git(ctx, p.dir, []string{"GIT_DIR=" + p.objects.gitDir}, args...)
}

// Snapshot returns a commit of the files as they now are, as `run local` would test it. One must come before all else.
func (p *Project) Snapshot(ctx context.Context) (commit string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	dest := filepath.Join(p.dir, strconv.Itoa(p.snapshots)+".git")
	p.snapshots++
	taken := &ci.Local{Origin: "https://github.com"}
	if p.Tree.Root == "" {
		commit, err = snapshotDirectory(ctx, p.root, dest)
	} else {
		commit, taken, err = p.Tree.Snapshot(ctx, dest, p.repository)
	}
	if err != nil {
		return "", fmt.Errorf("copying %s: %w", p.root, err)
	}
	defer p.objects.reset()
	problems := []error{lend(dest, p.objects.gitDir)}
	for path, own := range taken.Submodules {
		if p.local.Submodules[path] == "" {
			p.local.Submodules[path] = own
		}
		problems = append(problems, lend(own, p.local.Submodules[path]))
	}
	p.local.Origin, p.local.LFS = taken.Origin, slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.local.LFS, taken.LFS))))
	return commit, errors.Join(problems...)
}

func snapshotDirectory(ctx context.Context, root, dest string) (output string, err error) {
	if _, err := localrun.Git(ctx, filepath.Dir(dest), []string{"GIT_DIR=" + dest}, "init", "--quiet", "--bare", "--template="); err != nil {
		return "", err
	}
	env := []string{"GIT_DIR=" + dest, "GIT_WORK_TREE=" + root}
	if _, err := localrun.Git(ctx, root, env, "add", "--all"); err != nil {
		return "", err
	}
	files, err := localrun.Git(ctx, root, env, "write-tree")
	if err != nil {
		return "", err
	}
	return localrun.Git(ctx, root, env, "commit-tree", "--no-gpg-sign", "-m", "The project", files)
}

// lend gives one bare repository the objects of another.
func lend(from, to string) error {
	if from == to {
		return nil
	}
	file, err := os.OpenFile(filepath.Join(to, "objects", "info", "alternates"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, filepath.Join(from, "objects"))
	return errors.Join(err, file.Close())
}

// Supply returns the runners' hook that gives a repository's checkouts the project's own submodules and LFS files, and none from the network.
func (p *Project) Supply(repository string) func(protocol.Checkout) *ci.Local {
	return func(checkout protocol.Checkout) *ci.Local {
		if !strings.EqualFold(checkout.Repository, repository) {
			return nil
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		local := p.local
		local.Origin, local.Submodules = gitmodules.HostOf(local.Origin)+"/"+repository+".git", maps.Clone(local.Submodules)
		return &local
	}
}

// History lists a commit and the project's tags, with all that leads to them.
func (p *Project) History(ctx context.Context, tip string) (fakegithub.History, error) {
	history := fakegithub.History{Lender: &p.objects, Tip: gitmem.ID(tip)}
	commits, err := p.Git(ctx, "rev-list", "--topo-order", "--reverse", "--no-commit-header", "--encoding=UTF-8",
		"--format=%H%x00%T%x00%P%x00%an%x00%ae%x00%ct%x00%s", tip, "--tags", "--")
	if err != nil {
		return history, err
	}
	known := map[gitmem.ID]bool{}
	for line := range strings.SplitSeq(commits, "\n") {
		fields := strings.SplitN(line, "\x00", 7)
		if len(fields) < 7 {
			return history, fmt.Errorf("git describes a commit as %.100q", line)
		}
		seconds, _ := strconv.ParseInt(fields[5], 10, 64) // a broken date does no harm
		known[gitmem.ID(fields[0])] = true
		history.Commits = append(history.Commits, gitmem.Commit{
			ID: gitmem.ID(fields[0]), Tree: gitmem.ID(fields[1]), Name: fields[3], Email: fields[4], Time: time.Unix(seconds, 0).UTC(), Message: fields[6],
			Parents: lists.Map(strings.Fields(fields[2]), func(id string) gitmem.ID { return gitmem.ID(id) }),
		})
	}
	tags, err := p.Git(ctx, "for-each-ref", "--format=%(refname:strip=2) %(objectname) %(*objectname)", "refs/tags")
	for line := range strings.Lines(tags) {
		// A lightweight tag has no third field. One of a file or a tree is left out.
		if fields := strings.Fields(line); len(fields) > 1 && known[gitmem.ID(fields[len(fields)-1])] {
			history.Tags = append(history.Tags, fakegithub.Tag{Name: fields[0], Object: gitmem.ID(fields[1]), Commit: gitmem.ID(fields[len(fields)-1])})
		}
	}
	return history, err
}
