package e2e

import (
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

const (
	ownStages = `      build: {run: ./check.sh && pwd >built-in, artifacts: [built-in], secrets: [KEY]}
      kernels: {needs: build, gpu: true, run: 'test "$PLEASETEST_SIMULATED" = 1 && test "$(cat built-in)" = "$PWD"'}
secrets: {KEY: {file: /nonexistent/key, pull_requests: true}}
merge: {automatic: true}
`
	ownCheck = `#!/bin/sh -ex
test "$KEY" = stand-in-for-KEY
git describe | grep '^v1\.0-'
test "$(readlink link)" = edited
test "$(od -An -tx1 binary | tr -d ' ')" = 00ff0a
test "$(cat third/lib.c)" = library
test "$(cat large.bin)" = large
test ! -e absent/lib.c && test ! -e ignored
test "$(cat edited)" = new
`
)

// newOwnProject has a tag, a script, a link, a binary file, a file in LFS, and two submodules on a host that does
// not exist, of which one is not checked out.
func newOwnProject(t *testing.T) *checkout {
	t.Helper()
	if _, err := exec.LookPath("git-lfs"); err != nil {
		t.Skip("needs git-lfs")
	}
	c := newCheckout(t, ownStages)
	c.git("tag", "-a", "-m", "One", "v1.0")
	c.git("lfs", "install", "--local")
	library := &checkout{fleet: c.fleet, dir: filepath.Join(c.dir, "third")}
	library.write("lib.c", "library\n")
	library.git("init", "--quiet")
	library.git("add", ".")
	library.git("commit", "--quiet", "-m", "First")
	for name, text := range map[string]string{
		"check.sh": ownCheck, "binary": "\x00\xff\n", "large.bin": "large\n", ".gitattributes": "*.bin filter=lfs -text\n", "ignored": "",
		".gitmodules": "[submodule \"third\"]\npath = third\nurl = https://github.example/other/third.git\n" +
			"[submodule \"absent\"]\npath = absent\nurl = https://github.example/other/absent.git\n",
	} {
		c.write(name, text)
	}
	must.OK(t, os.Chmod(filepath.Join(c.dir, "check.sh"), 0o700))
	must.OK(t, os.Symlink("edited", filepath.Join(c.dir, "link")))
	must.OK(t, os.Mkdir(filepath.Join(c.dir, "absent"), 0o700))
	c.git("add", ".")
	c.git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",absent")
	c.git("commit", "--quiet", "-m", "Second")
	return c
}

func (c *checkout) program(args ...string) Command {
	return Command{Dir: c.dir, Args: args, Env: []string{"TMPDIR=" + c.tmp, "CUDA_VISIBLE_DEVICES=", "PLEASETEST_LOCK_DIR=" + c.meet}}
}

func (c *checkout) start(args ...string) *Process { return Start(c.t, c.program(args...)) }

func TestReplayExecutesOnAProject(t *testing.T) {
	c := newOwnProject(t)
	scenario := must.WriteFile(t, filepath.Join(t.TempDir(), "story.yaml"), `
repo: example/project
steps:
  - open: {files: {edited: wrong}}
  - comment: {by: core-signer, body: enable gpu}
  - comment: {by: core-signer, body: please test}
    expect: {has: [tests-rejected]}
  - land: {number: 3, files: {deleted: null}}
  - push: {files: {edited: new}}
  - comment: {by: core-signer, body: please test}
    expect: {has: [tests-approved], gpu_jobs: [nvidia_h100], says: [absent, not checked out]}
  - comment: {by: core-signer, body: "+1"}
    expect: {state: merged}
`)
	before := c.digest()
	must.Contain(t, c.ended(c.start("replay", "--config=pleasetest.yaml", "--execute", "--project=.", scenario), 0), "1 passed")
	want(t, "the checkout", c.digest(), before)

	// A directory in a checkout is taken by itself.
	c.write("src/check.sh", "#!/bin/sh\ntest -e kept && test ! -e edited\n")
	must.OK(t, os.Chmod(filepath.Join(c.dir, "src/check.sh"), 0o700))
	must.WriteFile(t, scenario, "repo: example/project\nsteps: [open: {files: {a: b}}, {comment: {by: core-signer, body: please test}, expect: {has: tests-approved}}]")
	must.Contain(t, c.ended(c.start("replay", "--config=pleasetest.yaml", "--execute", "--project=src", scenario), 0), "1 passed")
	must.Contain(t, c.ended(c.start("replay", "--config=pleasetest.yaml", "--project=nowhere", scenario), 1), "nowhere is not a directory")
}

func TestDemoPlaysOnAProject(t *testing.T) {
	c := newOwnProject(t)
	c.git("switch", "--quiet", "-c", "feature")
	c.write("edited", "wrong\n")
	c.git("commit", "--quiet", "-am", "Third")
	c.git("switch", "--quiet", "main")
	command := c.program(append([]string{"demo", "--project=."}, c.sandboxed()...)...)
	command.Env = append(command.Env, pathWithBrokenNetwork(t))
	demo := Start(t, command)
	address := demo.AwaitOutput(`Play at +(\S+)`)[1]
	post := func(path string, status int, form url.Values) string {
		t.Helper()
		answer, err := http.PostForm(address+path, form)
		must.OK(t, err)
		defer answer.Body.Close()
		page := string(must.Get(io.ReadAll(answer.Body)))
		if answer.StatusCode != status {
			t.Fatalf("%s answers %s:\n%s", path, answer.Status, page)
		}
		return page
	}
	say := func(comment string) {
		post("/issues/1/comment", http.StatusOK, url.Values{"as": {"core-signer"}, "comment": {comment}})
	}
	from := func(source string) url.Values { return url.Values{"as": {"core-signer"}, "change": {source}} }

	must.Contain(t, post("/pulls", http.StatusConflict, from("working tree")), "has no change")
	post("/pulls", http.StatusConflict, from("--upload-pack=false"))
	must.Contain(t, post("/pulls", http.StatusOK, from("feature")), "Your branch feature", "signs for core")
	say("enable gpu")
	say("please test")
	demo.AwaitOutput("build failed")

	c.write("edited", "new\n")
	before := c.digest()
	post("/pull/1/push", http.StatusOK, from("working tree"))
	say("please test")
	demo.AwaitOutput(`kernels nvidia_h100 passed`)
	repeater := *c
	repeater.tmp, repeater.adminToken = t.TempDir(), demo.AwaitOutput(`PLEASETEST_ADMIN_TOKEN=(\S+)`)[1]
	repeated := repeater.local(1, "--server="+demo.AwaitOutput(`server +(\S+),`)[1], "--job=1")
	must.Contain(t, repeated, "Checked out the submodule third")
	want(t, "warnings about a server", strings.Count(repeated, "would leave out"), 0)
	say("+1")
	demo.AwaitOutput("merges #1")

	demo.Signal(syscall.SIGINT)
	c.ended(demo, 0)
	want(t, "the checkout", c.digest(), before)
	must.Contain(t, c.ended(c.start("demo", "--branch=main"), 1), "--branch goes with --project")
}
