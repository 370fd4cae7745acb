package checkout

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/agent/runner/gittest"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

func wantFault(t *testing.T, err error, fault bool, text string) {
	t.Helper()
	must.Fail(t, err, text)
	if _, is := errors.AsType[*FaultError](err); is != fault {
		t.Errorf("%v: the commits' fault is %t, want %t", err, is, fault)
	}
}

func TestSubmodulesAreThoseOfTheMergedTreeAndWorkOffline(t *testing.T) {
	t.Parallel()
	h, cache := newHost(t), newCache(t)
	inner, lib, app := h.create("other/inner", files{"i.c": "inner"}), h.create("org/lib", files{"l.c": "old"}), h.create("org/app", nil)
	old := commit(lib, linking(link{path: "deep/inner", url: "../../other/inner", commit: inner.Tip("main")}))
	must.OK(t, lib.CreateAnnotatedTag("v1", old))
	moved := commit(lib, fakegithub.Change{Files: files{"l.c": "new"}})
	commit(app, linking(link{path: "lib", url: "../lib.git", commit: old}, link{path: "gone", url: "../lib.git", commit: old}))
	change := linking(
		link{path: "lib", url: "../lib.git", commit: moved},
		link{path: "é added", name: `a "b".c`, url: "git@127.0.0.1:other/inner.git", commit: inner.Tip("main")},
		link{path: "unwanted", url: "../nowhere", commit: old, more: "update = none"},
		link{path: "refused", url: "/srv/git/x", commit: old},
	)
	change.Delete = []string{"gone"}
	j := h.job(app, propose(app, change))
	j.prepare(cache)

	h.takeRequests()
	h.answer("", outage)
	tree, _ := j.prepare(cache)
	must.Equal(t, omitted(tree), []string{"refused: its address is a local path"})
	must.Equal(t, lists.Map(tree.Sources(), func(s Source) string { return s.Path }), []string{
		"app/.gitmodules", "app/lib/.gitmodules", "app/lib/l.c", "app/lib/deep/inner/i.c", "app/é added/i.c",
	})
	must.OK(t, tree.RefreshIndex(t.Context()))

	// The sandbox has the workspace at another path.
	dir := filepath.Join(t.TempDir(), "app")
	must.OK(t, os.Rename(filepath.Join(j.Workspace, "app"), dir))
	gittest.Git(t, dir, "submodule", "sync", "--recursive")
	gittest.Git(t, dir, "submodule", "update", "--init", "--recursive")
	wantFiles(t, dir, files{"lib/l.c": "new", "lib/deep/inner/i.c": "inner", "é added/i.c": "inner"})
	must.Equal(t, gittest.Git(t, dir, "status", "--porcelain"), "")
	must.Equal(t, strings.Split(gittest.Git(t, dir, "submodule", "status", "--recursive", "lib"), "\n")[0], moved+" lib (v1-1-g"+moved[:7]+")")
	must.Equal(t, h.takeRequests(), nil)
}

func TestWhatGitmodulesMayNotDoIsLeftOut(t *testing.T) {
	t.Parallel()
	h, other, local := newHost(t), newHost(t), gittest.New(t)
	sha, app := h.create("org/lib", files{"l.c": "lib"}).Tip("main"), h.create("org/app", nil)
	change := linking(
		link{path: "a", url: "../lib", commit: sha},
		link{path: "b", url: "../lib", commit: sha, name: "A/hooks"},
		link{path: "c", url: "../lib", commit: sha, name: "../../c"},
		link{path: "d", url: "../lib", commit: sha, more: "update = !true"},
		link{path: "e", url: local.Dir, commit: local.Root},
		link{path: "f", url: "file://" + local.Dir, commit: local.Root},
		link{path: "g", url: "ext::true", commit: sha},
		link{path: "h", url: other.url + "/org/lib", commit: sha},
		link{path: "i", url: "../absent", commit: sha},
		link{path: "j", url: "../moved", commit: sha},
	)
	change.Files["k"], change.Modes["k"] = sha, "160000"
	h.answer("/org/moved", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other.url+r.URL.RequestURI(), http.StatusMovedPermanently)
	})
	tree, dir := h.job(app, propose(app, change)).prepare(newCache(t))
	elsewhere := "the host " + strings.TrimPrefix(other.url, "http://") + " is not in checkout.hosts"
	must.Equal(t, omitted(tree), []string{
		"b: its name clashes with that of another submodule", "c: its name is not allowed", "d: its update setting is a command",
		"e: its address is a local path", "f: its address is a local path", "g: the transport ext is not allowed", "h: " + elsewhere,
		"i: " + ci.WhyUnreadable("org/absent"), "j: org/moved redirects elsewhere: " + elsewhere, "k: .gitmodules has no entry for it",
	})
	for _, o := range tree.Omissions {
		must.Equal(t, len(must.Get(os.ReadDir(filepath.Join(dir, o.Path)))), 0)
	}
	wantFiles(t, dir, files{"a/l.c": "lib"})
	must.Equal(t, other.takeRequests(), nil)
}

func TestAnAllowedHostMayServeAndRedirect(t *testing.T) {
	t.Parallel()
	h, other := newHost(t), newHost(t)
	app := h.create("org/secret-app", nil)
	commit(app, linking(link{path: "lib", url: other.url + "/org/former", commit: other.create("org/lib", files{"l.c": "lib"}).Tip("main")}))
	other.answer("/org/former", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, strings.Replace(r.URL.RequestURI(), "former", "lib.git", 1), http.StatusMovedPermanently)
	})
	j := h.job(app)
	j.spec().Hosts = []string{other.url}
	_, dir := j.prepare(newCache(t))
	wantFiles(t, dir, files{"lib/l.c": "lib"})
}

func TestAPrivateSubmodulesMirrorServesOnlyThoseWhoAreAllowed(t *testing.T) {
	t.Parallel()
	h, cache := newHost(t), newCache(t)
	lib, app := h.create("org/secret-lib", nil), h.create("org/secret-app", nil)
	sha := commit(lib, fakegithub.Change{Files: files{".gitattributes": inLFS, "w.bin": lib.PutLFS("weights")}})
	commit(app, linking(link{path: "lib", url: "../secret-lib.git", commit: sha}))
	j := h.job(app)
	j.allowed = []string{"org/secret-lib"}
	_, dir := j.prepare(cache)
	wantFiles(t, dir, files{"lib/w.bin": "weights"})
	must.OK(t, os.WriteFile(filepath.Join(dir, "log"), []byte(j.log.String()), 0o600))
	for _, root := range []string{dir, cache.dir} {
		eachFile(t, root, func(path string) {
			if content, _ := os.ReadFile(path); bytes.Contains(content, []byte("ghs_")) || bytes.Contains(content, []byte("Authorization")) {
				t.Errorf("%s holds a token", path)
			}
		})
	}

	for _, tags := range []bool{true, false} {
		j.allowed, j.spec().Tags = nil, tags
		tree, dir := j.prepare(cache)
		must.Equal(t, omitted(tree), []string{"lib: " + ci.WhyUnreadable("org/secret-lib")})
		must.Equal(t, len(must.Get(os.ReadDir(filepath.Join(dir, "lib"))))+len(must.Get(filepath.Glob(dir+"/.git/modules/*"))), 0)
	}
}

func TestAMissingCommitIsTheChangesFaultAndAnOutageIsNot(t *testing.T) {
	t.Parallel()
	h, cache := newHost(t), newCache(t)
	lib, app := h.create("org/lib", nil), h.create("org/app", nil)
	unpushed := strings.Repeat("12", 20)
	commit(app, linking(link{path: "lib", url: "../lib", commit: unpushed}))
	_, err := h.job(app).try(cache)
	wantFault(t, err, true, "the submodule lib: org/lib has no commit "+unpushed)

	commit(app, linking(link{path: "lib", url: "../lib", commit: lib.Tip("main")}))
	h.answer("/org/lib", outage)
	_, err = h.job(app).try(cache)
	wantFault(t, err, false, "502")

	j := h.job(app, propose(app, fakegithub.Change{Files: files{".gitmodules": "[submodule \"lib\"]\n<<<<<<< ours\n"}}))
	_, err = j.try(cache)
	wantFault(t, err, true, "git cannot read line 2 of .gitmodules")
	j.spec().Submodules = false
	tree, _ := j.prepare(cache)
	must.Equal(t, omitted(tree), nil)

	change := fakegithub.Change{Files: files{".gitmodules": "elsewhere"}, Modes: files{".gitmodules": "120000"}}
	_, err = h.job(app, propose(app, change)).try(cache)
	wantFault(t, err, true, "invalid path '.gitmodules'")
}

func TestAPullRequestCanMendAGitmodulesThatGitCannotRead(t *testing.T) {
	t.Parallel()
	h, cache := newHost(t), newCache(t)
	lib, app := h.create("org/lib", files{"l.c": "old"}), h.create("org/app", nil)
	old, moved := lib.Tip("main"), commit(lib, fakegithub.Change{Files: files{"l.c": "new"}})
	for _, line := range []string{"<<<<<<< ours", "update = sideways", "shallow = maybe"} {
		commit(app, linking(link{path: "lib", url: "../lib", commit: old, more: line}))
		unrelated := propose(app, fakegithub.Change{Files: files{"a.c": line}})
		mending := propose(app, linking(link{path: "lib", url: "../lib", commit: old}, link{path: "more", url: "../lib", commit: moved}))
		_, dir := h.job(app, unrelated, mending).prepare(cache)
		wantFiles(t, dir, files{"a.c": line, "lib/l.c": "old", "more/l.c": "new"})
		gittest.Git(t, dir, "-C", "lib", "checkout", "--quiet", moved)
		must.Equal(t, gittest.Git(t, dir, "status", "--porcelain"), "M lib")
	}
}

func TestSubmodulesAreBoundedInDepthAndNumber(t *testing.T) {
	t.Parallel()
	h, cache := newHost(t), newCache(t)
	app := h.create("org/app", nil)
	for range maxSubmoduleDepth + 1 {
		commit(app, linking(link{path: "self", url: "./", commit: app.Tip("main")}))
	}
	_, err := h.job(app).try(cache)
	wantFault(t, err, true, "nested more than 10 deep")

	var many []link
	for i := range maxSubmodules {
		many = append(many, link{path: fmt.Sprint(i), url: "./", commit: app.Tip("main")})
	}
	commit(app, linking(many...))
	_, err = h.job(app).try(cache)
	wantFault(t, err, true, "more than 1000 submodules")
}
