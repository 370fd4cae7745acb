package localrun

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Tree is someone's git checkout. Nothing here writes to it or to its repository.
type Tree struct{ Root string }

// OpenTree finds the checkout that holds dir.
func OpenTree(ctx context.Context, dir string) (Tree, error) {
	root, err := git(ctx, dir, nil, "rev-parse", "--show-toplevel")
	if err != nil {
		return Tree{}, fmt.Errorf("run this inside a git checkout of the project: %w", err)
	}
	return Tree{root}, nil
}

// query returns git's answer, or "" if it has none.
func (t Tree) query(ctx context.Context, args ...string) string {
	answer, _ := git(ctx, t.Root, nil, args...)
	return answer
}

// remotes lists the last two parts of each remote's address, which on GitHub are "owner/name".
func (t Tree) remotes(ctx context.Context) (names []string) {
	for line := range strings.Lines(t.query(ctx, "config", "--get-regexp", `^remote\..*\.url$`)) {
		parts := strings.FieldsFunc(strings.TrimSpace(line), func(r rune) bool { return r == '/' || r == ':' || r == ' ' })
		if n := len(parts); n > 2 {
			names = append(names, parts[n-2]+"/"+strings.TrimSuffix(parts[n-1], ".git"))
		}
	}
	return names
}

// branches lists those that the work may be meant for, the likeliest first:
// the one that it tracks, the current one, and the default one of origin.
func (t Tree) branches(ctx context.Context) []string {
	current := strings.TrimPrefix(t.query(ctx, "symbolic-ref", "--quiet", "HEAD"), "refs/heads/")
	names := []string{
		strings.TrimPrefix(t.query(ctx, "config", "--get", "branch."+current+".merge"), "refs/heads/"),
		current,
		strings.TrimPrefix(t.query(ctx, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"), "refs/remotes/origin/"),
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// snapshot makes a bare repository at dest whose branch holds the files as they now
// are, less the ignored ones. It borrows the checkout's objects and copies its index.
func (t Tree) snapshot(ctx context.Context, dest, branch string) (commit string, changed bool, err error) {
	if err := os.Mkdir(dest, 0o700); err != nil {
		return "", false, err
	}
	own := []string{"GIT_DIR=" + dest}
	if _, err := git(ctx, dest, own, "init", "--quiet", "--bare", "--template="); err != nil {
		return "", false, err
	}
	index, objects := filepath.Join(dest, "snapshot-index"), filepath.Join(dest, "objects")
	path := func(name string) string {
		return t.query(ctx, "rev-parse", "--path-format=absolute", "--git-path", name)
	}
	err = errors.Join(os.WriteFile(filepath.Join(objects, "info", "alternates"), []byte(path("objects")+"\n"), 0o600), copyIndex(path("index"), index))
	if err != nil {
		return "", false, err
	}
	aside := []string{"GIT_INDEX_FILE=" + index, "GIT_OBJECT_DIRECTORY=" + objects}
	// Without this, git would not look at a file that is marked assume-unchanged.
	if _, err := git(ctx, t.Root, aside, "update-index", "-q", "--unmerged", "--really-refresh"); err != nil {
		return "", false, err
	}
	if _, err := git(ctx, t.Root, aside, "add", "--all"); err != nil {
		return "", false, err
	}
	files, err := git(ctx, t.Root, aside, "write-tree")
	if err != nil {
		return "", false, err
	}
	changed = files != t.query(ctx, "rev-parse", "--quiet", "--verify", "HEAD^{tree}")
	if t.hasWholeHistory(ctx) {
		commit = t.query(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
	}
	if changed || commit == "" {
		args := []string{"commit-tree", "--no-gpg-sign", "-m", "The working tree", files}
		if commit != "" {
			args = append(args, "-p", commit)
		}
		if commit, err = git(ctx, dest, own, args...); err != nil {
			return "", false, err
		}
	}
	_, err = git(ctx, dest, own, "update-ref", "refs/heads/"+branch, commit)
	return commit, changed, err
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

func git(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	// A split index, a monitor or a hook would write beside the real index.
	settings := []string{"-c", "core.splitIndex=false", "-c", "core.fsmonitor=", "-c", "core.hooksPath=" + os.DevNull}
	cmd := exec.CommandContext(ctx, "git", append(settings, args...)...)
	// These are set inside a hook, relative to a directory that may not be dir.
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"}, name)
	})
	cmd.Dir, cmd.Env = dir, slices.Concat(inherited, env, []string{
		"GIT_AUTHOR_NAME=pleasetest", "GIT_AUTHOR_EMAIL=local@pleasetest.invalid",
		"GIT_COMMITTER_NAME=pleasetest", "GIT_COMMITTER_EMAIL=local@pleasetest.invalid",
	})
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return strings.TrimSuffix(string(output), "\n"), nil
}
