package checkout

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pleasetest/pleasetest/internal/agent/runner/gittest"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

type files = map[string]string

func newCache(t *testing.T) *Cache {
	t.Helper()
	cache := must.Get(OpenCache(t.Context(), t.TempDir()))
	return cache
}

func prepare(t *testing.T, cache *Cache, specs ...protocol.Checkout) string {
	t.Helper()
	workspace := t.TempDir()
	tree, err := cache.Prepare(t.Context(), Request{Workspace: workspace, Checkouts: specs, Log: io.Discard})
	must.OK(t, err)
	return filepath.Join(workspace, tree.Dir)
}

func wantFiles(t *testing.T, dir string, want files) {
	t.Helper()
	for name, content := range want {
		if got, err := os.ReadFile(filepath.Join(dir, name)); err != nil || string(got) != content {
			t.Errorf("%s holds %q (%v), want %q", name, got, err, content)
		}
	}
}

func eachFile(t *testing.T, root string, visit func(path string)) {
	t.Helper()
	must.OK(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			visit(path)
		}
		return err
	}))
}

func spoilObjects(t *testing.T, gitDir string) {
	t.Helper()
	eachFile(t, filepath.Join(gitDir, "objects"), func(path string) {
		must.OK(t, os.Chmod(path, 0o600))
		must.OK(t, os.WriteFile(path, []byte("spoilt"), 0o600))
	})
}

func TestPinnedCommitsAreMergedInOrder(t *testing.T) {
	t.Parallel()
	up := gittest.New(t)
	base := up.Commit(up.Root, "refs/heads/main", files{"a.txt": "base\n"})
	first, second := up.PullRequest(1, up.Root, files{"b.txt": "one"}), up.PullRequest(2, up.Root, files{"c.txt": "two"})
	up.Commit(base, "refs/heads/main", files{"a.txt": "later\n"})
	up.PullRequest(1, first.SHA, files{"b.txt": "pushed later"})

	dir := prepare(t, newCache(t), up.Checkout(base, first, second))
	wantFiles(t, dir, files{"a.txt": "base\n", "b.txt": "one", "c.txt": "two"})
	got := strings.Fields(gittest.Git(t, dir, "rev-parse", "HEAD^^", "HEAD^^2", "HEAD^2", "origin/main"))
	must.Equal(t, got, []string{base, first.SHA, second.SHA, base})
}

func TestEveryRunnerMakesTheSameMerge(t *testing.T) {
	up := gittest.New(t)
	spec := up.Checkout(up.Root, up.PullRequest(1, up.Root, files{"b.txt": "one\n"}))
	want := gittest.Git(t, prepare(t, newCache(t), spec), "rev-parse", "HEAD")

	home := t.TempDir()
	config := "[user]\nname = Other\n[core]\nautocrlf = true\n[commit]\ngpgsign = true\n[merge]\nlog = true\n"
	must.OK(t, os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(config), 0o600))
	for name, value := range map[string]string{"HOME": home, "TZ": "Asia/Tokyo", "GIT_DIR": home, "GIT_AUTHOR_NAME": "Other"} {
		t.Setenv(name, value)
	}
	dir := prepare(t, newCache(t), spec)
	must.Equal(t, gittest.Git(t, dir, "log", "-1", "--format=%H %at %ct"), want+" 946684800 946684800")
	wantFiles(t, dir, files{"b.txt": "one\n"})
}

func TestConflicts(t *testing.T) {
	t.Parallel()
	up := gittest.New(t)
	base := up.Commit(up.Root, "refs/heads/main", files{"a.txt": "base\n", "dir/é x.txt": "base\n"})
	clean := up.PullRequest(1, up.Root, files{"b.txt": "one"})
	cache := newCache(t)
	for head, want := range map[protocol.Head]*ConflictError{
		up.PullRequest(2, up.Root, files{"a.txt": "mine\n", "dir/é x.txt": "mine\n"}): {
			Conflict: protocol.Conflict{Repository: "org/app", PullRequest: 2, Files: []string{"a.txt", "dir/é x.txt"}}},
		up.PullRequest(3, "", files{"z.txt": "alone"}): {
			Conflict: protocol.Conflict{Repository: "org/app", PullRequest: 3}, Unrelated: true},
	} {
		_, err := cache.Prepare(t.Context(), Request{Workspace: t.TempDir(), Checkouts: []protocol.Checkout{up.Checkout(base, clean, head)}, Log: io.Discard})
		got, _ := errors.AsType[*ConflictError](err)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	}
}

func TestCompanionsLieBeside(t *testing.T) {
	t.Parallel()
	app, data := gittest.New(t), gittest.New(t)
	companion := data.Checkout(data.Root, data.PullRequest(4, data.Root, files{"d.txt": "data"}))
	companion.Repository = "org/data"
	namesake := data.Checkout(data.Root)
	namesake.Repository = "other/app"
	dir := prepare(t, newCache(t), app.Checkout(app.Root), companion, namesake)
	wantFiles(t, dir, files{"../app/a.txt": "root\n", "../data/d.txt": "data", "../other-app/a.txt": "root\n"})
}

func TestTheCacheServesLaterJobsAndIsSafeFromThem(t *testing.T) {
	t.Parallel()
	up, cache := gittest.New(t), newCache(t)
	spec := up.Checkout(up.Root, up.PullRequest(1, up.Root, files{"b.txt": "one"}))
	gitDir := filepath.Join(prepare(t, cache, spec), ".git")
	eachFile(t, gitDir, func(path string) {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(cache.dir)) {
			t.Errorf("%s points at the cache", path)
		}
	})
	spoilObjects(t, gitDir)
	must.OK(t, os.RemoveAll(up.Dir))
	wantFiles(t, prepare(t, cache, spec), files{"a.txt": "root\n", "b.txt": "one"})
}

func TestADamagedMirrorIsRebuilt(t *testing.T) {
	t.Parallel()
	up, cache := gittest.New(t), newCache(t)
	spec := up.Checkout(up.Root)
	prepare(t, cache, spec)
	mirror := cache.mirrorOf(remote{name: spec.Repository, url: spec.CloneURL}).dir
	blob := gittest.Git(t, up.Dir, "rev-parse", "main:a.txt")
	for _, damage := range []func(){
		func() { must.OK(t, os.WriteFile(filepath.Join(mirror, pinsOf(spec)[0].keepRef+".lock"), nil, 0o600)) },
		func() { must.OK(t, os.Remove(filepath.Join(mirror, "objects", blob[:2], blob[2:]))) },
		func() { spoilObjects(t, mirror) },
	} {
		damage()
		wantFiles(t, prepare(t, cache, spec), files{"a.txt": "root\n"})
	}
}

func TestJobsShareAMirrorSideBySide(t *testing.T) {
	t.Parallel()
	up, cache := gittest.New(t), newCache(t)
	var jobs sync.WaitGroup
	for n := 1; n <= 3; n++ {
		want := files{"b.txt": fmt.Sprint(n)}
		spec, workspace := up.Checkout(up.Root, up.PullRequest(n, up.Root, want)), t.TempDir()
		jobs.Go(func() {
			tree, err := cache.Prepare(t.Context(), Request{Workspace: workspace, Checkouts: []protocol.Checkout{spec}, Log: io.Discard})
			if err != nil {
				t.Error(err)
			}
			wantFiles(t, filepath.Join(workspace, tree.Dir), want)
		})
	}
	jobs.Wait()
}

const cloneToken = "ghs_cloneTokenOfTheTest"

// serve offers the repository over git's first HTTP protocol, which hands out
// no commit that is out of reach of a ref.
func serve(t *testing.T, up *gittest.Repository, before func(*http.Request) error) string {
	t.Helper()
	program := must.Get(exec.LookPath("git"))
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + up.Dir, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := before(r); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		r.Header.Del("Git-Protocol")
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/.git"
}

func TestThePullRefIsAFallbackAndIsVerified(t *testing.T) {
	t.Parallel()
	up := gittest.New(t)
	pinned := up.PullRequest(1, up.Root, files{"b.txt": "pinned"})
	up.PullRequest(1, pinned.SHA, files{"b.txt": "pushed later"})
	spec := up.Checkout(up.Root, pinned)
	spec.CloneURL = serve(t, up, func(*http.Request) error { return nil })
	wantFiles(t, prepare(t, newCache(t), spec), files{"b.txt": "pinned"})

	up.PullRequest(1, up.Root, files{"b.txt": "force-pushed"})
	_, err := newCache(t).Prepare(t.Context(), Request{Workspace: t.TempDir(), Checkouts: []protocol.Checkout{spec}, Log: io.Discard})
	must.Fail(t, err, "refs/pull/1/head no longer leads to it")
}

func TestTheCloneTokenLeavesNoTrace(t *testing.T) {
	up, scratch := gittest.New(t), t.TempDir()
	spec := up.Checkout(up.Root, up.PullRequest(1, up.Root, files{"b.txt": "one"}))
	spec.CloneURL = serve(t, up, func(r *http.Request) error {
		if _, password, _ := r.BasicAuth(); password != cloneToken {
			return fmt.Errorf("refused %s in %s", password, r.Header.Get("Authorization"))
		}
		return nil
	})
	// A wrapper writes every command line to a file that is searched below.
	program, err := exec.LookPath("git")
	must.OK(t, err)
	wrapper := fmt.Sprintf("#!/bin/sh\necho \"$*\" >>'%s/commands'\nexec '%s' \"$@\"\n", scratch, program)
	must.OK(t, os.WriteFile(filepath.Join(scratch, "git"), []byte(wrapper), 0o700))
	t.Setenv("PATH", scratch+":"+os.Getenv("PATH"))
	cache := newCache(t)

	spec.CloneToken = "ghs_expired"
	_, err = cache.Prepare(t.Context(), Request{Workspace: t.TempDir(), Checkouts: []protocol.Checkout{spec}, Log: io.Discard})
	must.Fail(t, err, "refused *** in Basic ***")

	spec.CloneToken = cloneToken
	log, err := os.Create(filepath.Join(scratch, "log"))
	must.OK(t, err)
	defer log.Close()
	_, err = cache.Prepare(t.Context(), Request{Workspace: scratch, Checkouts: []protocol.Checkout{spec}, Log: log})
	must.OK(t, err)
	_, err = os.Stat(filepath.Join(scratch, "commands"))
	must.OK(t, err)
	for _, root := range []string{scratch, cache.dir} {
		eachFile(t, root, func(path string) {
			content, _ := os.ReadFile(path)
			if bytes.Contains(content, []byte(cloneToken)) || bytes.Contains(content, []byte(git{token: cloneToken}.credentials())) {
				t.Errorf("%s holds the token", path)
			}
		})
	}
}

func TestMalformedCheckoutsAreRefused(t *testing.T) {
	sha := strings.Repeat("a", 40)
	good := protocol.Checkout{Repository: "org/.github", CloneURL: "https://git.invalid/a.git", BaseBranch: "IB/1_X/é+b", BaseSHA: sha}
	must.OK(t, validate(good))
	for i, change := range []func(*protocol.Checkout){
		func(c *protocol.Checkout) { c.Repository = "org/../app" },
		func(c *protocol.Checkout) { c.CloneURL = "--upload-pack=true" },
		func(c *protocol.Checkout) { c.CloneURL = "ext::true" },
		func(c *protocol.Checkout) { c.CloneURL = "git@git.invalid:org/app" },
		func(c *protocol.Checkout) { c.CloneURL = "https://user:password@git.invalid/app" },
		func(c *protocol.Checkout) { c.BaseBranch = "main:refs/heads/other" },
		func(c *protocol.Checkout) { c.BaseBranch = "*" },
		func(c *protocol.Checkout) { c.BaseBranch = "" },
		func(c *protocol.Checkout) { c.BaseSHA = "--all" },
		func(c *protocol.Checkout) { c.BaseSHA = sha + "\n" },
		func(c *protocol.Checkout) { c.Heads = []protocol.Head{{PullRequest: 1, SHA: "main"}} },
		func(c *protocol.Checkout) { c.Heads = []protocol.Head{{SHA: sha}} },
	} {
		spec := good
		change(&spec)
		if err := validate(spec); err == nil || strings.Contains(err.Error(), "password") {
			t.Errorf("case %d: got %v", i, err)
		}
	}
	got, err := directories([]protocol.Checkout{{Repository: "org/.."}, {Repository: "org/app"}, {Repository: "b/App"}})
	if diff := cmp.Diff([]string{"org-..", "app", "b-App"}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
