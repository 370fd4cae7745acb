package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/runner/gittest"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const inLFS = "*.bin filter=lfs diff=lfs merge=lfs -text\n"

func TestAJobGetsAWholeCheckoutAndItsResultNamesWhatWasLeftOut(t *testing.T) {
	f := newFleet(t, `      build: &whole
        run: |
          git submodule update --init --recursive
          test "$(cat lib/l.c lib/w.bin)" = sourceweights
          test -z "$(git status --porcelain)$(ls elsewhere)"
          git describe --dirty | grep '^v1-'
          if grep -rs ghs_ . || env | grep ghs_; then exit 1; fi
      first: {<<: *whole, gpu: true}
      prepared: {<<: *whole, gpu: true}
checkout: {private: [example/lib]}
`)
	lib := must.Get(f.GitHub.CreateRepo("example/lib", fakegithub.RepoOptions{Private: true}))
	sha := must.Get(lib.Commit("main", fakegithub.Change{Files: map[string]string{".gitattributes": inLFS, "l.c": "source", "w.bin": lib.PutLFS("weights")}}))
	must.OK(t, f.Repo.CreateAnnotatedTag("v1", "main"))
	must.Get(f.Repo.Commit("main", fakegithub.Change{Modes: map[string]string{"lib": "160000", "elsewhere": "160000"}, Files: map[string]string{
		"lib": sha, "elsewhere": sha,
		".gitmodules": "[submodule \"lib\"]\npath = lib\nurl = ../lib.git\n[submodule \"elsewhere\"]\npath = elsewhere\nurl = /srv/git/x\n",
	}}))
	f.Runner(f.server, "node", append(f.sandboxed(), "--simulate-gpu", "nvidia_h100")...)

	pull := f.OpenPull("contributor", map[string]string{"a.c": "a"})
	f.Ask(pull, "core-signer", "enable gpu")
	f.Ask(pull, "core-signer", "please test")
	result := f.AwaitComment(pull, "result")
	must.Contain(t, result, "+1", "Left out of the checkout")
	want(t, "mentions", strings.Count(result, "`elsewhere`: its address is a local path"), 1)
	shown := Run(t, "run", "show", "1", "--database", f.Flags["database"])
	must.Contain(t, shown.Stdout(), "Left out of example/project: elsewhere: its address is a local path")

	unpushed := f.OpenPull("contributor", map[string]string{"lib": strings.Repeat("1", 40)})
	f.Ask(unpushed, "core-signer", "please test")
	must.Contain(t, f.AwaitComment(unpushed, "result"), "-1", "has no commit 1111")
}

func TestRunLocalTakesSubmodulesTagsAndLFSFilesFromTheWorkingTree(t *testing.T) {
	c := newCheckout(t, `      build: |
        git submodule update --init --recursive
        echo $(cat lib/l.c lib/inner/l.c old.bin new.bin) $(git describe --abbrev=0) $(git -C lib describe --tags --abbrev=0)
`)
	if _, err := exec.LookPath("git-lfs"); err != nil {
		t.Skip("needs git-lfs")
	}
	lib := &checkout{fleet: c.fleet, dir: t.TempDir()}
	lib.write("l.c", "committed\n")
	lib.git("init", "--quiet")
	lib.git("add", ".")
	lib.git("commit", "--quiet", "-m", "First")
	lib.git("-c", "protocol.file.allow=always", "submodule", "add", lib.dir, "inner")
	lib.git("commit", "--quiet", "-m", "Second")
	lib.git("tag", "lib-1")
	c.git("lfs", "install", "--local")
	c.write(".gitattributes", inLFS)
	c.write("old.bin", "old\n")
	for _, path := range []string{"lib", "absent"} {
		c.git("-c", "protocol.file.allow=always", "submodule", "add", lib.dir, path)
	}
	c.git("-c", "protocol.file.allow=always", "submodule", "update", "--init", "--recursive", "lib")
	c.git("add", ".")
	c.git("commit", "--quiet", "-m", "Second")
	c.git("tag", "-a", "-m", "v1", "v1")
	c.git("submodule", "deinit", "--force", "absent")
	c.write("new.bin", "new\n")
	c.write("lib/inner/l.c", "edited\n")
	must.OK(t, os.Chtimes(filepath.Join(c.dir, "lib/l.c"), time.Now(), time.Now().Add(-time.Hour)))
	before := c.digest()

	output := c.local(0, c.sandboxed()...)
	must.Contain(t, output, "[build] committed edited old new v1 lib-1\n", "A server would leave out lib: its address is a local path", "LEFT OUT OF THE CHECKOUT")
	want(t, "the checkout", c.digest(), before)
}

func TestARepeatedJobGetsItsSubmodulesTagsAndLFSFiles(t *testing.T) {
	f := newFleet(t, "      build: echo $(cat lib/w.bin a.bin) $(git describe --abbrev=0)\n")
	lib := must.Get(f.GitHub.CreateRepo("example/lib", fakegithub.RepoOptions{}))
	sha := must.Get(lib.Commit("main", fakegithub.Change{Files: map[string]string{".gitattributes": inLFS, "w.bin": lib.PutLFS("inner\n")}}))
	must.OK(t, f.Repo.CreateAnnotatedTag("v1", "main"))
	must.Get(f.Repo.Commit("main", fakegithub.Change{Modes: map[string]string{"lib": "160000"}, Files: map[string]string{
		"lib": sha, ".gitmodules": "[submodule \"lib\"]\npath = lib\nurl = ../lib\n", ".gitattributes": inLFS, "a.bin": f.Repo.PutLFS("outer\n"),
	}}))
	f.Ask(f.OpenPull("contributor", map[string]string{"a.c": "a"}), "core-signer", "please test")

	c := &checkout{fleet: *f, dir: t.TempDir(), tmp: t.TempDir(), adminToken: f.Token("operator", "--admin")}
	c.write("src/empty", "")
	must.Contain(t, c.local(0, "--server="+f.server.URL, "--job=1"), "[build] inner outer v1\n")
}

func TestARepeatedJobGetsNothingOfYoursThatTheServerLeftOut(t *testing.T) {
	f := newFleet(t, "      build: echo has $(cat lib/l.c) $(head -c7 a.bin)\n")
	f.runner("one")
	c := &checkout{fleet: *f, dir: t.TempDir(), tmp: t.TempDir(), adminToken: f.Token("operator", "--admin")}
	lib := &checkout{fleet: *f, dir: filepath.Join(c.dir, "lib")}
	lib.write("l.c", "private")
	lib.git("init", "--quiet")
	lib.git("add", ".")
	lib.git("commit", "--quiet", "-m", "First")
	c.write("src/empty", "")
	c.git("init", "--quiet")
	c.git("remote", "add", "origin", f.GitHub.URL()+"/example/project.git")
	c.git("add", ".")
	oid := fmt.Sprintf("%x", sha256.Sum256([]byte("weights")))
	c.write(filepath.Join(".git/lfs/objects", oid[:2], oid[2:4], oid), "weights")

	data := must.Get(f.GitHub.CreateRepo("example/data", fakegithub.RepoOptions{Private: true}))
	change := fakegithub.Change{Modes: map[string]string{"lib": "160000"}, Files: map[string]string{
		"lib": gittest.Git(t, lib.dir, "rev-parse", "HEAD"), ".gitmodules": "[submodule \"lib\"]\npath = lib\nurl = ../data\n",
		".gitattributes": inLFS, "a.bin": data.PutLFS("weights"), ".lfsconfig": "[lfs]\nurl = " + f.GitHub.URL() + "/example/data.git/info/lfs\n",
	}}
	// The second has so many omissions that the result does not name these two.
	for job, more := range []int{0, protocol.MaxOmissions} {
		for i := range more {
			change.Files[fmt.Sprint(i)], change.Modes[fmt.Sprint(i)] = change.Files["lib"], "160000"
		}
		pull := must.Get(f.Repo.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "A change", Change: change}))
		f.say(pull, "please test")
		f.wantPassed(pull)
		must.Contain(t, c.local(0, "--server="+f.server.URL, fmt.Sprint("--job=", job+1)), "[build] has version\n")
	}
}
