package fakegithub

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// gitIn returns a function that runs real git in a new, empty repository.
func gitIn(t *testing.T) func(wantSuccess bool, args ...string) string {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	dir := t.TempDir()
	git := func(wantSuccess bool, args ...string) string {
		t.Helper()
		command := exec.CommandContext(t.Context(), "git", args...)
		command.Dir, command.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0"}
		output, err := command.CombinedOutput()
		if (err == nil) != wantSuccess {
			t.Fatalf("git %v: %v\n%s", args, err, output)
		}
		return strings.TrimSpace(string(output))
	}
	git(true, "init")
	return git
}

func TestRealGitFetches(t *testing.T) {
	for _, protocol := range []string{"protocol.version=0", "protocol.version=2"} {
		t.Run(protocol, func(t *testing.T) {
			git, w := gitIn(t), newWorld(t, Options{GitDir: t.TempDir()})
			url, abandoned := w.URL()+"/acme/widgets.git", w.pull.View().Head
			w.get("").has("clone_url=" + url)
			git(true, "-c", protocol, "fetch", url, "main")

			head := must.Get(w.pull.ForcePush(Change{
				// Git sorts the directory src between these two.
				Files: map[string]string{"src.txt": "", "src0": "", "run": "#!/bin/sh\n", "link": "README", "module": abandoned},
				Modes: map[string]string{"run": "100755", "link": "120000", "module": "160000"},
			}))
			ok(w.pull.Merge("maintainer", ""))
			git(true, "-c", protocol, "fetch", url, "refs/pull/100/head:proposed", "main:merged", abandoned+":refs/heads/abandoned")
			must.Equal(t, strings.Fields(git(true, "rev-parse", "proposed", "merged", "abandoned")), []string{head, w.repo.Tip("main"), abandoned})
			must.Equal(t, git(true, "show", "merged:src/b.cc"), "b")
			git(true, "fsck", "--strict")
			git(true, "--git-dir", must.Get(w.bareDir()), "fsck", "--strict")
			git(false, "-c", protocol, "fetch", url, strings.Repeat("1", 40))
			git(false, "push", url, "merged:new")
			must.Equal(t, len(w.UnknownRoutes()), 0)
		})
	}
}

func TestPrivateRepositoryNeedsAToken(t *testing.T) {
	git, w := gitIn(t), newWorld(t, Options{GitDir: t.TempDir()})
	secret := must.Get(w.CreateRepo("acme/secret", RepoOptions{Private: true}))
	url := w.URL() + "/acme/secret.git"
	as := func(user, scope string) string {
		return strings.Replace(url, "://", "://"+user+":"+w.mint(201, scope).at("token")+"@", 1)
	}
	git(false, "fetch", url)
	git(false, "fetch", as("somebody", ""))
	git(false, "fetch", as("x-access-token", `{"repositories":["widgets"]}`))
	git(false, "fetch", as("x-access-token", `{"permissions":{"issues":"read"}}`))
	git(true, "fetch", "--depth=1", as("x-access-token", `{"repositories":["secret"],"permissions":{"contents":"read"}}`))
	must.Equal(t, git(true, "rev-parse", "FETCH_HEAD"), secret.Tip("main"))
}

func (w *world) bareDir() (string, error) {
	defer w.lock()()
	return w.repo.syncMirror()
}

func TestRealGitLFSFetches(t *testing.T) {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		t.Skip("needs git-lfs")
	}
	git, w := gitIn(t), newWorld(t, Options{GitDir: t.TempDir()})
	pointer := w.repo.PutLFS("weights")
	must.Get(w.repo.Commit("main", Change{Files: map[string]string{"model.bin": pointer}}))
	git(true, "remote", "add", "origin", w.URL()+"/acme/widgets.git")
	git(true, "fetch", "origin")
	git(true, "lfs", "fetch", "origin", "origin/main")
	must.Contain(t, git(true, "lfs", "ls-files", "--debug", "origin/main"), "download: true")
}
