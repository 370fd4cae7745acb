package runner

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// branch stands for the server's part in the caches of one stage, for any number of machines.
type branch struct {
	project
	paths   []string
	seed    *protocol.Seed
	archive []byte
	fetches int
}

func newBranch(t *testing.T, paths ...string) *branch {
	return &branch{project: newProject(t), paths: paths}
}

func (b *branch) machine(options sandbox.Options) machine {
	return b.connect(b.project.machine(options))
}

func (b *branch) connect(m machine) machine {
	m.with(func() {
		m.intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			switch {
			case strings.HasSuffix(r.URL.Path, "/cache"):
				b.archive = must.Get(io.ReadAll(r.Body))
				b.seed = &protocol.Seed{ID: "nightly", Version: rand.Text(), Build: "main_1", Size: int64(len(b.archive))}
			case strings.Contains(r.URL.Path, "/seeds/"):
				b.fetches++
				_, _ = io.Copy(w, bytes.NewReader(b.archive))
			default:
				next.ServeHTTP(w, r)
			}
		}
	})
	return m
}

// start gives a job the cache of its owner, which is "ib" or a pull request.
func (b *branch) start(m machine, owner string, job protocol.Assignment) *testJob {
	job.Cache = cmp.Or(job.Cache, &protocol.Cache{})
	job.Cache.Paths, job.Cache.Key, job.Cache.Name, job.Cache.Seed = b.paths, "build", owner, b.seed
	if job.CacheScope = owner; owner == "ib" {
		job.Cache.MaxUploadBytes = 1 << 30
	}
	// Jobs that overlap get other paths.
	m.await("the last job's files to go", func() bool {
		dirs, _ := filepath.Glob(filepath.Join(m.workDir, attemptPrefix+"*"))
		return len(dirs) == 0 || m.jobs[len(m.jobs)-1].result == nil
	})
	return m.add(job)
}

func (b *branch) run(m machine, owner string, sources []protocol.Checkout, script, want string) (log string) {
	b.t.Helper()
	job := b.start(m, owner, protocol.Assignment{Checkouts: sources, Script: script})
	m.expect(job, want)
	_, log = m.awaitResult(job)
	return log
}

// inEachSandbox gives the options of a runner whose jobs can write only their own files, or others too.
func inEachSandbox(t *testing.T, test func(*testing.T, sandbox.Options)) {
	t.Parallel()
	for name, options := range map[string]sandbox.Options{
		"bubblewrap": {}, "bare": {Off: true}, "with --cache and a mount": {Caches: []string{"~/.cache", "~/.m2"}, Mounts: []string{t.TempDir() + ":rw"}},
	} {
		t.Run(name, func(t *testing.T) { test(t, options) })
	}
}

func need(t *testing.T, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("needs " + program)
		}
	}
}

func TestAPullRequestStartsFromACopyOfTheIntegrationBuildsCache(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, options sandbox.Options) {
		b := newBranch(t, "~/.cache", "out/tree")
		one, two, sources := b.machine(options), b.machine(options), b.version()
		write := func(word string) string {
			return "for d in ~/.cache out/tree; do echo " + word + " >>$d/log; echo built $(cat $d/log); done"
		}
		b.run(one, "ib", sources, write("ib"), "ib ib")
		must.Contain(t, b.run(two, "1", sources, write("1"), "ib 1 ib 1"), "is a copy of what integration build main_1 left")
		b.run(two, "1", sources, write("1"), "ib 1 1 ib 1 1")
		b.run(two, "2", sources, write("2"), "ib 2 ib 2")
		must.Equal(t, b.fetches, 1)
		b.run(two, "ib", sources, write("next"), "ib next ib next")
		b.run(two, "3", sources, write("3"), "ib next 3 ib next 3")
		b.run(two, "1", sources, write("1"), "ib 1 1 1 ib 1 1 1")
	})
}

func TestOnlyWhatChangedIsBuiltOverASeed(t *testing.T) {
	const rules = `builddir = build
rule cc
  command = cp $in $out && echo "$out: $in" >$out.d && echo built $in | sed s/c$$/o/
  depfile = $out.d
  deps = gcc
rule link
  command = cat $in >$out && echo built app
build build/a.o: cc a.c
build build/b.o: cc b.c
build build/app: link build/a.o build/b.o`
	for _, tool := range []string{"make", "ninja"} {
		t.Run(tool, func(t *testing.T) {
			need(t, tool)
			inEachSandbox(t, func(t *testing.T, options sandbox.Options) {
				b := newBranch(t, "build")
				one, two := b.machine(options), b.machine(options)
				build := tool + " -j1; cat a.c b.c | cmp - build/app"
				version := func(x, y string) []protocol.Checkout { return b.version("a.c", x, "b.c", y, "build.ninja", rules) }
				older, tip, newer := version("1", "1"), version("2", "1"), version("2", "2")
				b.run(one, "ib", older, build, "a.o b.o app")
				b.run(one, "ib", tip, build, "a.o app")
				b.run(two, "same", tip, build+"; git diff-files --quiet", "")
				b.run(two, "older", older, build, "a.o app")
				b.run(two, "newer", newer, build, "b.o app")
				b.run(two, "newer", newer, build, "")
				b.run(two, "newer", tip, build, "b.o app") // the change is reverted
				b.run(two, "newer", tip, "echo half >build/a.o; kill -9 $$", "failed")
				b.run(two, "newer", tip, build, "a.o b.o app")

				// A build that is killed leaves nothing for others.
				b.run(one, "ib", tip, "echo half >build/a.o; kill -9 $$", "failed")
				b.run(two, "later", tip, build, "")
			})
		})
	}
}

func TestCargoBuildsOnlyWhatChangedOverASeed(t *testing.T) {
	need(t, "cargo")
	// With rustup, cargo finds its toolchain only in its user's home.
	toolchain := strings.TrimSpace(string(must.Get(exec.Command("rustc", "--print", "sysroot").Output())))
	inEachSandbox(t, func(t *testing.T, options sandbox.Options) {
		options.Mounts = append([]string{toolchain}, options.Mounts...)
		b := newBranch(t, "target")
		one := b.machine(options)
		two := one // cargo's tree names its path, which differs between runners without a sandbox
		if !options.Off {
			two = b.machine(options)
		}
		version := func(word string) []protocol.Checkout {
			return b.version("Cargo.toml", "[package]\nname='app'\nversion='0.1.0'\n[dependencies]\npart={path='part'}",
				"part/Cargo.toml", "[package]\nname='part'\nversion='0.1.0'", "part/src/lib.rs", "",
				"src/main.rs", `fn main() { println!("built `+word+`") }`)
		}
		build := "PATH=" + toolchain + `/bin:$PATH cargo run --offline 2>&1 | sed -E 's/ *Compiling ([a-z]+).*/built \1/'`
		b.run(one, "ib", version("one"), build, "part app one")
		b.run(two, "1", version("two"), build, "app two")
		b.run(two, "1", version("two"), build, "two")
		b.run(two, "1", version("one"), build, "app one")
	})
}

func TestATreeOutsideTheCacheIsStillBuiltAgain(t *testing.T) {
	b, host := newBranch(t, "build"), t.TempDir()
	m, first, build := b.machine(sandbox.Options{Off: true}), b.version("a.c", "1"), "make; make B="+host
	b.run(m, "1", first, build, "a.o app a.o app")
	b.run(m, "2", b.version("a.c", "2"), build, "a.o app a.o app")
	b.run(m, "1", first, build+"; cmp a.c "+host+"/app", "a.o app")
}

func TestASeedFromAMachineWhoseClockIsAheadHidesNoChange(t *testing.T) {
	b := newBranch(t, "build")
	m := b.machine(sandbox.Options{})
	b.run(m, "ib", b.version("a.c", "1"), "make; touch -d tomorrow build/*", "a.o app")
	b.run(m, "1", b.version("a.c", "broken"), "make", "failed")
}

func TestATreeThatWasConfiguredOtherwiseIsNotUsed(t *testing.T) {
	need(t, "cmake")
	b := newBranch(t, "build", "~/.cache")
	sources := b.version("a.c", "1", "CMakeLists.txt", "cmake_minimum_required(VERSION 3.10)\nproject(p NONE)\nset(MODE $ENV{MODE} CACHE STRING mode)\nmessage(\"built ${MODE}\")")
	configure := func(m machine, owner, mode string) {
		m.expect(b.start(m, owner, protocol.Assignment{
			Checkouts: sources, Env: map[string]string{"MODE": mode}, Cache: &protocol.Cache{Recipe: mode},
			Script: "cmake -B build; make B=$HOME/.cache/tree; test -n \"$(ls ~/.cache/kept)\" || test " + owner + " = ib; touch ~/.cache/kept",
		}), mode+" a.o app")
	}
	m := b.machine(sandbox.Options{Off: true})
	configure(m, "ib", "debug")
	configure(m, "1", "release")
	configure(b.machine(sandbox.Options{Off: true}), "2", "debug") // CMake refuses a tree that has moved
}

func TestACacheInTheCheckoutGivesWayToTheJobsOwnFiles(t *testing.T) {
	b, outside := newBranch(t, "build", "deep/er"), t.TempDir()
	m, plain := b.machine(sandbox.Options{Off: true}), b.version()
	const show = "echo built $(find build -type f | sort | xargs -r cat)"
	b.run(m, "1", plain, "echo kept >build/kept; echo old >build/tracked; ln -s "+outside+" build/sub", "")
	b.run(m, "1", b.version("build/tracked", "new", "build/sub/file", "sub"), show+"; git diff-files --quiet", "kept sub new")
	b.run(m, "1", plain, show, "kept")

	input := m.run(plain, "mkdir build; echo input >build/lib", "")
	m.expect(b.start(m, "1", protocol.Assignment{Checkouts: plain, Inputs: m.input(input), Script: show + "; test build/lib -nt build/kept"}), "kept input")
	b.run(m, "1", plain, show, "kept")

	must.Contain(t, b.run(m, "1", b.version("build", "a file"), show, "a file"), "build is left out")
	b.run(m, "1", plain, show+"; rm -rf build", "kept")

	must.WriteFile(t, outside+"/er/private", "")
	must.Contain(t, b.run(m, "1", plain, show+"; rm -r build deep; ln -s "+outside+" build; ln -s "+outside+" deep", ""), "build is not kept", "deep/er is not kept")
	b.run(m, "1", plain, `test -z "$(find build deep/er -mindepth 1)"`, "")
	left, _ := filepath.Glob(outside + "/*/*")
	must.Equal(t, left, []string{outside + "/er/private"})
	must.Equal(t, len(must.Get(os.ReadDir(outside))), 1)
}

func TestReportsAndArtifactsInACache(t *testing.T) {
	b := newBranch(t, "build")
	m, sources := b.machine(sandbox.Options{}), b.version("a.c", "1")
	job := protocol.Assignment{Checkouts: sources, Artifacts: []string{"build"}, Reports: []string{"build/junit.xml"}}
	job.Script = `make; echo '<testsuite><testcase name="sum"/></testsuite>' >build/junit.xml`
	m.expect(b.start(m, "ib", job), "a.o app")
	m.run(sources, "make; test -s build/app", "", m.expect(b.start(m, "1", job), ""))
	job.Script = "make"
	for _, owner := range []string{"1", "2"} {
		result, _ := m.awaitResult(b.start(m, owner, job))
		must.Equal(t, result.Outcome, protocol.OutcomeFailed)
		must.Contain(t, result.Detail, "is stale")
	}
}

func TestJobsAtOnceDoNotShareAStagesCache(t *testing.T) {
	b, gates := newBranch(t, "build"), t.TempDir()
	m, sources := b.machine(sandbox.Options{Mounts: []string{gates}}), b.version("a.c", "1")
	b.run(m, "ib", sources, "make", "a.o app")
	running := b.start(m, "ib", protocol.Assignment{Checkouts: sources, Env: map[string]string{"GATE": gates + "/open"}, Script: "echo half >build/app; echo started; " + atGate})
	m.awaitStart(running)
	b.run(m, "1", sources, "make; cmp a.c build/app", "")
	must.WriteFile(t, gates+"/open", "")
	m.expect(running, "")
}

func TestAProblemWithACacheFailsNoJob(t *testing.T) {
	b := newBranch(t, "~/.cache")
	s := newTestServer(t)
	options := s.options()
	options.CacheSize = 1 << 20
	start(t, newTestRunner(t, options))
	m, sources := b.connect(machine{s, options.WorkDir}), b.version()
	const show = "echo built $(ls ~/.cache)"

	must.Contain(t, b.run(m, "ib", sources, "head -c 2000000 /dev/zero >~/.cache/huge", ""), "not left for pull requests", "not kept on this runner", "--cache-size")
	job := b.start(m, "ib", protocol.Assignment{Checkouts: sources, Secrets: map[string]string{"KEY": "open-sesame"}, Script: show + `; echo "$KEY" >~/.cache/key`})
	m.expect(job, "")
	_, log := m.awaitResult(job)
	must.Contain(t, log, "not left for pull requests", "holds the secret KEY")
	must.Equal(t, b.seed, nil)

	b.run(m, "ib", sources, "mv ~/.cache/key ~/.cache/small; : >~/.cache/small", "")
	whole := b.archive
	b.archive = whole[:len(whole)-5]
	must.Contain(t, b.run(m, "1", sources, show, ""), "could not be copied")
	b.archive = whole
	b.run(m, "2", sources, show, "small")

	m.with(func() {
		m.intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/cache") || strings.Contains(r.URL.Path, "/seeds/") {
				protocol.WriteError(w, protocol.ErrBadRequest)
			} else {
				next.ServeHTTP(w, r)
			}
		}
	})
	b.seed.Version = "gone"
	b.run(m, "3", sources, show, "")
	must.Contain(t, b.run(m, "ib", sources, show, "small"), "not left for pull requests")
}

func TestAJobThatTimesOutKeepsItsCache(t *testing.T) {
	b := newBranch(t, "~/.cache")
	m, sources := b.machine(sandbox.Options{Off: true}), b.version()
	m.expect(b.start(m, "ib", protocol.Assignment{Checkouts: sources, Script: "touch ~/.cache/part; sleep 600", TimeLimit: protocol.Duration(3 * time.Second)}), "timed_out")
	must.Equal(t, b.seed, nil)
	b.run(m, "ib", sources, "test -e ~/.cache/part", "")
}

func TestCcacheHitsAcrossRunnersWithoutASandbox(t *testing.T) {
	need(t, "ccache", "cc")
	b := newBranch(t, "~/.cache")
	sources := b.version("a.c", "int a;")
	const build = `ccache -z; ccache cc -g -I"$PWD" -c "$PWD/a.c"; ccache --print-stats | awk '/^(direct_cache_hit|cache_miss)\t1/ {print "built", $1}'`
	b.run(b.machine(sandbox.Options{Off: true}), "ib", sources, build, "cache_miss")
	b.run(b.machine(sandbox.Options{Off: true}), "1", sources, build, "direct_cache_hit")
}

func TestASeedIsAsItWasLeft(t *testing.T) {
	b := newBranch(t, "build", "~/.cache")
	m, sources := b.machine(sandbox.Options{}), b.version("a.c", "1")
	const listing = `find build ~/.cache -mindepth 1 '(' -type l -printf '%p %l\n' ')' -o ! -type p -printf '%p %m %T@\n' | sort`
	b.run(m, "ib", sources, `git init -q build/_deps/lib; mkfifo build/pipe; mkdir build/$'\xff'; echo x >build/$'\xff/\xfe'; chmod 444 build/*/$'\xfe'
		ln -s ../a.c build/source; ln -s /usr/bin/env build/program; ln -s ../../../workspace/app ~/.cache/app; ln -s ~/.cache build/home
		mkdir ~/.cache/list; : >~/.cache/list/ib; `+listing+` | grep -av /list >~/.cache/list/ib`, "")
	b.run(m, "1", sources, listing+` | grep -av /list | diff -a - ~/.cache/list/ib; cmp build/source ~/.cache/app/a.c`, "")
}

func TestAKeptReportDoesNotCountBehindANewLink(t *testing.T) {
	b := newBranch(t, "~/.cache")
	m := b.machine(sandbox.Options{})
	job := protocol.Assignment{Checkouts: b.version(), Reports: []string{"logs/*.xml"}}
	job.Script = `ln -s ~/.cache logs; echo '<testsuite><testcase name="sum"/></testsuite>' >logs/junit.xml`
	m.expect(b.start(m, "1", job), "")
	m.expect(b.start(m, "1", job), "")
	job.Script = "ln -s ~/.cache logs"
	result, _ := m.awaitResult(b.start(m, "1", job))
	must.Contain(t, result.Detail, "is stale")
}

func TestATreeIsBuiltAgainForAFurtherGPUArchitecture(t *testing.T) {
	b := newBranch(t, "build")
	m, sources := b.machine(sandbox.Options{}), b.version("a.c", "1")
	for _, step := range [][2]string{{"sm_90,gfx942", "a.o app"}, {"sm_90", ""}, {"", ""}, {"sm_90", "a.o app"}} {
		cache := &protocol.Cache{Asked: map[string]string{"PLEASETEST_GPU_ARCHS": step[0]}}
		m.expect(b.start(m, "1", protocol.Assignment{Checkouts: sources, Script: "make", Cache: cache}), step[1])
	}
}

func TestACacheReachesAWorkspaceOnAnotherFileSystem(t *testing.T) {
	b := newBranch(t, "build", "~/go")
	workspace, err := os.MkdirTemp("/dev/shm", "workspace-")
	if err != nil {
		t.Skipf("needs /dev/shm: %v", err)
	}
	t.Cleanup(func() { os.RemoveAll(workspace) })
	s := newTestServer(t)
	options := s.options()
	options.Workspace = workspace
	t.Cleanup(func() { must.OK(t, sandbox.RemoveTree(options.WorkDir)) })
	start(t, newTestRunner(t, options))
	m := b.connect(machine{s, options.WorkDir})
	const build = "make; mkdir -p ~/go/mod build/mod; touch ~/go/mod/ build/mod/; chmod a-w ~/go ~/go/mod build/mod"
	b.run(m, "ib", b.version("a.c", "1", "b.c", "1"), build, "a.o b.o app")
	b.run(m, "1", b.version("a.c", "1", "b.c", "2"), build, "b.o app")
	b.run(m, "1", b.version("a.c", "1", "b.c", "2"), build, "")
}
