package localrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/gitmodules"
)

// snapshot makes a bare repository at the checkout's CloneURL, whose branch holds the files as they
// now are, less the ignored ones, and pins the checkout to that. changed says that they are not all committed.
func (t Tree) snapshot(ctx context.Context, checkout *ci.Checkout, policy config.Checkout) (changed bool, err error) {
	checkout.Local = &ci.Local{Origin: t.origin(ctx, checkout.Repository.Name), Submodules: map[string]string{}}
	s := snapshot{Tree: t, dest: checkout.CloneURL, branch: checkout.BaseBranch, submodules: policy.Submodules, local: checkout.Local}
	checkout.BaseSHA, changed, err = s.take(ctx)
	return changed, err
}

var sshHost = regexp.MustCompile(`^(?:ssh://)?(?:[\w.-]+@)?(?:ssh\.)?([\w-]+(?:\.[\w-]+)*\.[a-z]+)[:/]`)

// origin guesses the repository's address on GitHub from a remote that leads to it, or to a fork of it.
func (t Tree) origin(ctx context.Context, repository string) string {
	host := ""
	for line := range strings.Lines(t.query(ctx, "config", "--get-regexp", `^remote\..*\.url$`)) {
		_, address, _ := strings.Cut(strings.TrimSpace(line), " ")
		if !strings.EqualFold(strings.TrimSuffix(path.Base(address), ".git"), path.Base(repository)) {
			continue
		}
		if match := sshHost.FindStringSubmatch(address); match != nil {
			address = "https://" + match[1]
		}
		host = cmp.Or(host, gitmodules.HostOf(address))
	}
	return cmp.Or(host, "https://github.com") + "/" + repository + ".git"
}

// snapshot is that of the working tree, or of one of its submodules. It borrows their objects and copies their index.
type snapshot struct {
	Tree
	// path is the submodule's, from the root.
	path         string
	dest, branch string
	submodules   bool
	local        *ci.Local
}

// inTree runs git on the user's files, and has it write only to the snapshot.
func (s snapshot) inTree(ctx context.Context, args ...string) (string, error) {
	return git(ctx, s.Root, []string{
		"GIT_INDEX_FILE=" + s.index(), "GIT_OBJECT_DIRECTORY=" + filepath.Join(s.dest, "objects"),
	}, append([]string{"-c", "lfs.storage=" + filepath.Join(s.dest, "lfs")}, args...)...)
}

func (s snapshot) inDest(ctx context.Context, args ...string) (string, error) {
	return git(ctx, s.dest, []string{"GIT_DIR=" + s.dest}, args...)
}

func (s snapshot) index() string { return filepath.Join(s.dest, "snapshot-index") }

func (s snapshot) take(ctx context.Context) (commit string, changed bool, err error) {
	if err := s.create(ctx); err != nil {
		return "", false, err
	}
	// Without this, git would not look at a file that is marked assume-unchanged.
	if _, err := s.inTree(ctx, "update-index", "-q", "--unmerged", "--really-refresh"); err != nil {
		return "", false, err
	}
	if _, err := s.inTree(ctx, "add", "--all"); err != nil {
		return "", false, err
	}
	files, err := s.inTree(ctx, "write-tree")
	committed := s.query(ctx, "rev-parse", "--quiet", "--verify", "HEAD^{tree}")
	changed = files != committed
	if err == nil && s.submodules {
		var inside bool
		files, inside, err = s.takeSubmodules(ctx)
		changed = changed || inside
	}
	if err == nil && s.hasWholeHistory(ctx) {
		commit = s.query(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
		err = s.copyTags(ctx)
	}
	if err != nil {
		return "", false, err
	}
	if files != committed || commit == "" {
		args := []string{"commit-tree", "--no-gpg-sign", "-m", "The working tree", files}
		if commit != "" {
			args = append(args, "-p", commit)
		}
		if commit, err = s.inDest(ctx, args...); err != nil {
			return "", false, err
		}
	}
	_, err = s.inDest(ctx, "update-ref", "refs/heads/"+s.branch, commit)
	return commit, changed, err
}

func (s snapshot) create(ctx context.Context) error {
	if err := os.Mkdir(s.dest, 0o700); err != nil {
		return err
	}
	if _, err := s.inDest(ctx, "init", "--quiet", "--bare", "--template="); err != nil {
		return err
	}
	s.local.LFS = append(s.local.LFS, s.lfsObjects(ctx), filepath.Join(s.dest, "lfs", "objects"))
	return errors.Join(
		os.WriteFile(filepath.Join(s.dest, "objects", "info", "alternates"), []byte(s.gitPath(ctx, "objects")+"\n"), 0o600),
		copyIndex(s.gitPath(ctx, "index"), s.index()),
	)
}

func (t Tree) gitPath(ctx context.Context, name string) string {
	return t.query(ctx, "rev-parse", "--path-format=absolute", "--git-path", name)
}

func (t Tree) lfsObjects(ctx context.Context) string {
	storage := cmp.Or(t.query(ctx, "config", "--get", "lfs.storage"), "lfs")
	if !filepath.IsAbs(storage) {
		storage = filepath.Join(filepath.Dir(t.gitPath(ctx, "objects")), storage)
	}
	return filepath.Join(storage, "objects")
}

// checkedOut picks the submodules that are there from a listing of an index, whose entries are "mode id stage<TAB>path".
func (t Tree) checkedOut(listing string) (paths []string) {
	for entry := range strings.SplitSeq(listing, "\x00") {
		if _, name, _ := strings.Cut(entry, "\t"); strings.HasPrefix(entry, "160000 ") {
			if _, err := os.Stat(filepath.Join(t.Root, name, ".git")); err == nil {
				paths = append(paths, name)
			}
		}
	}
	return paths
}

// takeSubmodules links the index to a snapshot of each submodule that is checked out, and returns its tree.
func (s snapshot) takeSubmodules(ctx context.Context) (files string, changed bool, err error) {
	listing, err := s.inTree(ctx, "ls-files", "--stage", "-z")
	if err != nil {
		return "", false, err
	}
	for i, name := range s.checkedOut(listing) {
		inner := s
		inner.Root, inner.path, inner.dest = filepath.Join(s.Root, name), path.Join(s.path, name), filepath.Join(s.dest, strconv.Itoa(i)+".git")
		commit, differs, err := inner.take(ctx)
		if err == nil {
			_, err = s.inTree(ctx, "update-index", "--cacheinfo", "160000", commit, name)
		}
		if err != nil {
			return "", false, fmt.Errorf("the submodule %s: %w", name, err)
		}
		s.local.Submodules[inner.path], changed = inner.dest, changed || differs
	}
	files, err = s.inTree(ctx, "write-tree")
	return files, changed, err
}

func (s snapshot) copyTags(ctx context.Context) error {
	tags, err := git(ctx, s.Root, nil, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
	if err != nil || tags == "" {
		return err
	}
	return os.WriteFile(filepath.Join(s.dest, "packed-refs"), []byte(tags+"\n"), 0o600)
}

// hasWholeHistory is false for a shallow or partial clone, from which no runner could fetch HEAD.
func (t Tree) hasWholeHistory(ctx context.Context) bool {
	return t.query(ctx, "rev-parse", "--is-shallow-repository") == "false" &&
		t.query(ctx, "config", "--get-regexp", `^(remote\..*\.promisor|extensions\.partialclone)$`) == ""
}

// copyIndex keeps the time of the file, by which git knows which entries to distrust.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to, data, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}
