// Package gittest makes small real repositories for the runner's tests.
package gittest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/protocol"
)

// Repository is an upstream with a branch main.
type Repository struct {
	t   *testing.T
	Dir string
	// Root is the first commit, which holds the file a.txt.
	Root string
}

// New makes a repository with one commit.
func New(t *testing.T) *Repository {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	r := &Repository{t: t, Dir: t.TempDir()}
	Git(t, r.Dir, "init", "--quiet", "--template=", "--initial-branch=main")
	r.Root = r.Commit("", "refs/heads/main", map[string]string{"a.txt": "root\n"})
	return r
}

// Commit writes files on top of parent, or as a new root, and points ref there.
func (r *Repository) Commit(parent, ref string, files map[string]string) string {
	r.t.Helper()
	var stream strings.Builder
	fmt.Fprintf(&stream, "commit %s\nmark :1\ncommitter author <author@example.org> 1700000000 +0000\ndata 0\n", ref)
	if parent != "" {
		fmt.Fprintf(&stream, "from %s\n", parent)
	}
	for name, content := range files {
		fmt.Fprintf(&stream, "M 100644 inline %s\ndata %d\n%s\n", name, len(content), content)
	}
	stream.WriteString("\nget-mark :1\n")
	return git(r.t, r.Dir, stream.String(), "fast-import", "--quiet", "--force")
}

// PullRequest makes the head of a pull request on top of parent.
func (r *Repository) PullRequest(number int, parent string, files map[string]string) protocol.Head {
	r.t.Helper()
	return protocol.Head{PullRequest: number, SHA: r.Commit(parent, fmt.Sprintf("refs/pull/%d/head", number), files)}
}

// Checkout asks for heads merged onto base, in a repository named org/app.
func (r *Repository) Checkout(base string, heads ...protocol.Head) protocol.Checkout {
	return protocol.Checkout{
		Repository: "org/app", CloneURL: "file://" + filepath.ToSlash(r.Dir), BaseBranch: "main", BaseSHA: base, Heads: heads,
	}
}

// Git runs git in dir and returns what it printed.
func Git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	return git(t, dir, "", args...)
}

func git(t *testing.T, dir, input string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(input)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}
