package checkout

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/pleasetest/pleasetest/internal/agent/runner/disk"
	"github.com/pleasetest/pleasetest/internal/agent/runner/gittest"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const inLFS = "*.bin filter=lfs diff=lfs merge=lfs -text\n"

func TestLFSFilesAreFetchedOnceAndLookUnchanged(t *testing.T) {
	t.Parallel()
	h, cache := newHost(t), newCache(t)
	app := h.create("org/secret-app", nil)
	pointer := app.PutLFS("one")
	change := fakegithub.Change{Modes: files{"run.bin": "100755"}, Files: files{
		".gitattributes": inLFS, "a.bin": pointer, "é x/same.bin": pointer, "run.bin": app.PutLFS("#!/bin/sh"),
		"empty.bin": "", "plain.bin": "never moved to LFS", "pointer.txt": pointer,
	}}
	for i := range lfsBatchSize + 1 {
		change.Files[fmt.Sprintf("many/%d.bin", i)] = app.PutLFS(fmt.Sprint(i))
	}
	commit(app, change)
	j := h.job(app, propose(app, fakegithub.Change{Files: files{"b.bin": app.PutLFS("two")}}))
	_, dir := j.prepare(cache)
	must.OK(t, os.WriteFile(filepath.Join(dir, "a.bin"), []byte("bad"), 0o600))

	h.answer("", outage)
	tree, dir := j.prepare(cache)
	with := tree.Sources()
	must.OK(t, tree.RefreshIndex(t.Context()))
	must.Equal(t, gittest.Git(t, dir, "status", "--porcelain"), "")
	gittest.Git(t, dir, "reset", "--hard")
	wantFiles(t, dir, files{"a.bin": "one", "b.bin": "two", "é x/same.bin": "one", "many/100.bin": "100", "plain.bin": "never moved to LFS", "pointer.txt": pointer})
	must.Equal(t, must.Get(os.Stat(filepath.Join(dir, "run.bin"))).Mode()&0o100, 0o100)
	t.Run("the job's own git-lfs has nothing to fetch", func(t *testing.T) {
		if _, err := exec.LookPath("git-lfs"); err != nil {
			t.Skip("needs git-lfs")
		}
		gittest.Git(t, dir, "lfs", "install", "--local")
		gittest.Git(t, dir, "lfs", "pull")
	})

	j.spec().LFS = false
	tree, dir = j.prepare(cache)
	wantFiles(t, dir, files{"a.bin": pointer})
	if without := tree.Sources(); with[1].Path != "secret-app/a.bin" || with[1].ID == without[1].ID {
		t.Errorf("a file and its pointer are the same source: %v, %v", with[1], without[1])
	}
}

func TestLFSConfigNamesOnlyWhatIsAllowed(t *testing.T) {
	t.Parallel()
	h, other, cache := newHost(t), newHost(t), newCache(t)
	app, secret := h.create("org/app", nil), h.create("org/secret-data", nil)
	pointer := secret.PutLFS("data")
	other.create("org/data", nil).PutLFS("data")
	prepare := func(config string, change func(*job)) (content string, left []string) {
		commit(app, fakegithub.Change{Files: files{".gitattributes": inLFS, "a.bin": pointer, ".lfsconfig": config}})
		j := h.job(app)
		change(j)
		tree, dir := j.prepare(cache)
		return string(must.Get(os.ReadFile(filepath.Join(dir, "a.bin")))), omitted(tree)
	}
	onSecret, onOther := "[lfs]\nurl = "+h.url+"/org/secret-data.git/info/lfs\n", "[remote \"origin\"]\nlfsurl = "+other.url+"/org/data.git/info/lfs/\n"
	for config, allow := range map[string]func(*job){
		onSecret: func(j *job) { j.allowed = []string{"org/secret-data"} },
		onOther:  func(j *job) { j.spec().Hosts = []string{other.url} },
	} {
		content, _ := prepare(config+"[lfs]\nstandalonetransferagent = x\n[lfs \"customtransfer.x\"]\npath = false\n", allow)
		must.Equal(t, content, "data")
	}
	other.takeRequests()
	for config, why := range map[string]string{
		onSecret:                           ci.WhyUnreadable("org/secret-data"),
		onOther:                            "the host " + strings.TrimPrefix(other.url, "http://") + " is not in checkout.hosts",
		"[lfs]\nurl = file://" + cache.dir: "its address is a local path",
	} {
		content, left := prepare(config, func(*job) {})
		must.Equal(t, append(left, content), []string{"a.bin: its content in LFS: " + why, pointer})
	}
	must.Equal(t, other.takeRequests(), nil)

	// The cache has the object by now, but not from this repository.
	commit(app, fakegithub.Change{Delete: []string{".lfsconfig"}})
	_, err := h.job(app).try(cache)
	wantFault(t, err, true, "the LFS file a.bin: org/app has no object")
}

func TestLFSConfigChoosesTheFiles(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	app := h.create("org/app", nil)
	pointer := app.PutLFS("data")
	commit(app, fakegithub.Change{Files: files{
		".gitattributes": inLFS, ".lfsconfig": "[lfs]\nfetchinclude = data, b.*\nfetchexclude = data/large\n",
		"a.bin": pointer, "b.bin": pointer, "data/c.bin": pointer, "data/large/d.bin": pointer,
	}})
	_, dir := h.job(app).prepare(newCache(t))
	wantFiles(t, dir, files{"a.bin": pointer, "b.bin": "data", "data/c.bin": "data", "data/large/d.bin": pointer})
}

func TestAnLFSFileThatNeedsAnExtensionIsLeftOut(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	app := h.create("org/app", nil)
	pointer := strings.Replace(app.PutLFS("packed"), "oid ", "ext-0-zip sha256:"+strings.Repeat("ab", 32)+"\noid ", 1)
	commit(app, fakegithub.Change{Files: files{".gitattributes": inLFS, "a.bin": pointer, "b.bin": app.PutLFS("data")}})
	tree, dir := h.job(app).prepare(newCache(t))
	wantFiles(t, dir, files{"a.bin": pointer, "b.bin": "data"})
	must.Equal(t, omitted(tree), []string{"a.bin: its content in LFS: it needs an extension of git-lfs, which is a program"})
}

func TestAPublicRepositoryGetsNothingOfAPrivateOneThatHadItsName(t *testing.T) {
	t.Parallel()
	before, after, cache := newHost(t), newHost(t), newCache(t)
	private := before.create("org/secret-app", nil)
	pointer := private.PutLFS("weights")
	hidden := commit(private, fakegithub.Change{Files: files{".gitattributes": inLFS, "a.bin": pointer}})
	before.job(private).prepare(cache)

	public := after.create("org/secret-app", files{"a.c": "public"})
	before.answer("", after.github.ServeHTTP)
	job := func() *job {
		j := before.job(public)
		j.spec().CloneToken, j.Run = "", 2
		return j
	}
	_, dir := job().prepare(cache)
	must.Equal(t, strings.Contains(gittest.Git(t, dir, "cat-file", "--batch-all-objects", "--batch-check"), hidden), false)
	commit(public, fakegithub.Change{Files: files{".gitattributes": inLFS, "a.bin": pointer}})
	_, err := job().try(cache)
	wantFault(t, err, true, "has no object")
}

func TestLFSFailures(t *testing.T) {
	t.Parallel()
	h, cache := newHost(t), newCache(t)
	app := h.create("org/app", nil)
	pointer := app.PutLFS("data")
	try := func(pointer string) error {
		commit(app, fakegithub.Change{Files: files{".gitattributes": inLFS, "a.bin": pointer}})
		_, err := h.job(app).try(cache)
		return err
	}
	wantFault(t, try(strings.Replace(pointer, "size 4", "size 5", 1)), true, "says 5 bytes")
	wantFault(t, try(strings.Replace(pointer, "size 4", "size 200000000000", 1)), true, "over the limit of 100 GiB")
	h.answer("/lfs/", outage)
	wantFault(t, try(pointer), false, "HTTP 502")

	object, _ := parsePointer([]byte(pointer))
	for href, want := range map[string]string{h.url + "/lfs/spoilt": "sent other content", "file:///a": "not https"} {
		h.answer("/lfs/", func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				fmt.Fprint(w, "date")
				return
			}
			fmt.Fprintf(w, `{"objects": [{"oid": %q, "actions": {"download": {"href": %q}}}]}`, object.OID, href)
		})
		wantFault(t, try(pointer), false, want)
	}
}

func FuzzParsePointer(f *testing.F) {
	f.Add([]byte("version https://git-lfs.github.com/spec/v1\r\noid sha256:" + strings.Repeat("ab", 32) + "\r\nsize 12\r\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if object, ok := parsePointer(text); ok && (object.Size < 0 || !filepath.IsLocal(object.in("objects"))) {
			t.Errorf("%q gives %v", text, object)
		}
	})
}

func TestTheWatcherIsToldOfEveryDirectoryThatAFetchAddsTo(t *testing.T) {
	t.Parallel()
	h, cache := newHost(t), newCache(t)
	app, library := h.create("org/app", nil), h.create("org/library", files{"a.c": "code"})
	change := linking(link{path: "library", url: "../library", commit: library.Tip("main")})
	change.Files[".gitattributes"], change.Files["a.bin"] = inLFS, app.PutLFS("weights")
	commit(app, change)
	var grown sync.Map
	j := h.job(app)
	j.Fetching = func(dir string) func() {
		before := disk.Usage(t.Context(), dir)
		return func() {
			if disk.Usage(t.Context(), dir) != before {
				grown.Store(dir, true)
			}
		}
	}
	j.prepare(cache)
	dirs := append(must.Get(filepath.Glob(cache.dir+"/*.git")), must.Get(filepath.Glob(cache.dir+"/lfs/*"))...)
	must.Equal(t, len(dirs), 3)
	for _, dir := range dirs {
		if _, told := grown.Load(dir); !told {
			t.Errorf("nothing was told of %s", dir)
		}
	}
}
