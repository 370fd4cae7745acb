package localrun

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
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
		// To add a submodule, git takes its status, which would refresh its index.
		"GIT_OPTIONAL_LOCKS=0",
		"GIT_AUTHOR_NAME=pleasetest", "GIT_AUTHOR_EMAIL=local@pleasetest.invalid",
		"GIT_COMMITTER_NAME=pleasetest", "GIT_COMMITTER_EMAIL=local@pleasetest.invalid",
	})
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %s", args[slices.IndexFunc(args, isVerb)], cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return strings.TrimSuffix(string(output), "\n"), nil
}

// isVerb tells the name of a git command from a setting before it.
func isVerb(arg string) bool { return arg != "-c" && !strings.Contains(arg, "=") }
