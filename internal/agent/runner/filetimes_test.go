package runner

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/runner/gittest"
	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// makefile "compiles" by copying, and refuses a source that says "broken".
const makefile = `B ?= build
$(B)/app: $(patsubst %.c,$(B)/%.o,$(wildcard *.c))
	@cat $^ >$@; echo built app
$(B)/%.o: %.c
	@mkdir -p $(B); ! grep -q broken $<; test $$? = 0 && cp $< $@ && echo built $*.o
$(B)/package: $(B)/app
	@cp $< $@; echo built package
`

const (
	makeInCache = `make B="$HOME/.cache/tree"; `
	// throughCache builds in the workspace, from and into a copy of the tree in the cache.
	throughCache = `mkdir -p ~/.cache/tree; cp -a ~/.cache/tree build; make $TARGET; cp -a build/. ~/.cache/tree; `
)

// project is a repository, and a server to whose runners a test can give jobs one by one.
type project struct {
	t  *testing.T
	up *gittest.Repository
}

func newProject(t *testing.T) project {
	t.Parallel()
	if _, err := exec.LookPath("make"); err != nil {
		t.Skip("needs make")
	}
	return project{t, gittest.New(t)}
}

// version commits sources, given as names and contents in turn.
func (p project) version(sources ...string) []protocol.Checkout {
	files := map[string]string{"Makefile": makefile}
	for pair := range slices.Chunk(sources, 2) {
		files[pair[0]] = pair[1] + "\n"
	}
	branch := fmt.Sprintf("v%.4x", sha256.Sum256([]byte(fmt.Sprint(sources))))
	spec := p.up.Checkout(p.up.Commit(p.up.Root, "refs/heads/"+branch, files))
	spec.BaseBranch = branch
	return []protocol.Checkout{spec}
}

// machine is a runner with a server of its own.
type machine struct {
	*testServer
	workDir string
}

func (p project) machine(options sandbox.Options) machine {
	s := newTestServer(p.t)
	o := s.options()
	if o.Sandbox, o.Slots = options, 2; !options.Off {
		box := must.Get(sandbox.New(sandbox.Options{}))
		if err := box.Check(p.t.Context()); err != nil {
			p.t.Skipf("needs bubblewrap: %v", err)
		}
	}
	start(p.t, newTestRunner(p.t, o))
	return machine{s, o.WorkDir}
}

var (
	withCache  = sandbox.Options{Caches: []string{"~/.cache"}}
	builtLine  = regexp.MustCompile(`(?m)^built (.*)$`)
	futureTime = regexp.MustCompile(`Clock skew|has modification time`)
)

// input offers an archive from elsewhere to the machine's next jobs.
func (m machine) input(archives ...[]byte) (inputs []protocol.Input) {
	for _, archive := range archives {
		holder := &testJob{key: "taken", archive: archive}
		m.with(func() { m.jobs = append(m.jobs, holder); holder.Attempt = int64(len(m.jobs)) })
		inputs = append(inputs, m.inputFrom(holder)...)
	}
	return inputs
}

func (m machine) start(job protocol.Assignment) *testJob {
	job.CacheScope = "pull request 1"
	return m.add(job)
}

// expect checks what make built, or that the job "failed", and returns the job's artifacts.
func (m machine) expect(job *testJob, want string) (archive []byte) {
	m.t.Helper()
	result, log := m.awaitResult(job)
	built := lists.Map(builtLine.FindAllStringSubmatch(log, -1), func(line []string) string { return line[1] })
	got := strings.Join(built, " ")
	if result.Outcome != protocol.OutcomePassed {
		got = string(result.Outcome)
	}
	if got != want || futureTime.MatchString(log) {
		m.t.Fatalf("got %q, want %q; the log:\n%s", got, want, log)
	}
	m.with(func() { archive = job.archive })
	return archive
}

func (m machine) run(sources []protocol.Checkout, script, want string, inputs ...[]byte) []byte {
	m.t.Helper()
	return m.expect(m.start(protocol.Assignment{Checkouts: sources, Script: script, Inputs: m.input(inputs...), Artifacts: []string{"build"}}), want)
}

func TestAKeptTreeIsBuiltAgainWhereverItIs(t *testing.T) {
	for _, place := range []string{"cache", "cache without a sandbox", "mount", "host"} {
		t.Run(place, func(t *testing.T) {
			p, dir := newProject(t), t.TempDir()
			options, script := withCache, makeInCache
			if place == "mount" || place == "host" {
				options, script = sandbox.Options{Mounts: []string{dir + ":rw"}}, "make B="+dir
			}
			options.Off = place == "host" || place == "cache without a sandbox"
			m, good, other := p.machine(options), p.version("a.c", "1"), p.version("a.c", "2")
			m.run(good, script, "a.o app")
			m.run(p.version("a.c", "broken"), script, "failed")
			m.run(other, script, "a.o app")
			m.run(good, script, "a.o app") // an old run's job, or its retest
		})
	}
}

func TestACacheSavesBuildingWhatHasNotChanged(t *testing.T) {
	p := newProject(t)
	m, first, second := p.machine(withCache), p.version("a.c", "1", "b.c", "1"), p.version("a.c", "1", "b.c", "2")
	m.run(first, makeInCache, "a.o b.o app")
	m.run(first, makeInCache+"git diff-files --quiet", "")
	m.run(second, "true", "") // a stage that builds nothing must not use up the change
	m.run(second, makeInCache, "b.o app")
	m.run(first, makeInCache, "b.o app")
	m.run(p.version("a.c", "1", "b.c", "1", "c.c", "1"), makeInCache, "c.o app")
	m.run(first, makeInCache, "a.o b.o app") // no date would show that c.c is gone

	m.run(first, "echo patched >a.c; "+makeInCache, "a.o app")
	m.run(first, makeInCache, "a.o app")

	m.run(first, "echo half >~/.cache/tree/a.o; kill -9 $$", "failed")
	m.run(first, makeInCache, "a.o b.o app")
}

func TestTreesOfUnknownOriginAreBuiltAgain(t *testing.T) {
	p := newProject(t)
	m, sources := p.machine(withCache), p.version("a.c", "1")
	m.run(sources, makeInCache, "a.o app")
	trees, _ := filepath.Glob(m.workDir + "/caches/*/*/tree")
	// An earlier release, or a machine whose clock is ahead, wrote these.
	for _, offset := range []time.Duration{0, 5 * time.Hour} {
		for _, name := range []string{"a.o", "app"} {
			must.OK(t, os.Chtimes(filepath.Join(trees[0], name), time.Time{}, time.Now().Add(offset)))
		}
		m.run(sources, makeInCache, "a.o app")
	}
	m.run(sources, makeInCache, "")
	must.OK(t, os.WriteFile(filepath.Join(trees[0], "../../dates"), []byte("damaged"), 0o600))
	m.run(sources, makeInCache, "a.o app")

	dir := t.TempDir()
	m = p.machine(sandbox.Options{Mounts: []string{dir + ":rw"}})
	m.run(sources, "make B="+dir+"; touch -t 209901010000 "+dir+"/*", "a.o app")
	m.run(p.version("a.c", "broken"), "make B="+dir, "failed")
}

func TestRunsAtOnceDoNotShareATree(t *testing.T) {
	p, gates := newProject(t), t.TempDir()
	options := withCache
	options.Mounts = []string{gates}
	m, good, broken := p.machine(options), p.version("a.c", "1"), p.version("a.c", "broken")
	m.run(p.version("a.c", "0"), makeInCache, "a.o app")
	waiting := m.start(protocol.Assignment{Checkouts: broken, Env: map[string]string{"GATE": gates + "/open"}, Script: "echo started; " + atGate + makeInCache})
	m.awaitStart(waiting)
	m.run(good, makeInCache, "a.o app")
	m.run(broken, "test -e ~/.cache/tree/app", "") // jobs with the same sources do share it
	must.OK(t, os.WriteFile(gates+"/open", nil, 0o600))
	m.expect(waiting, "failed")
	m.run(good, makeInCache, "")
}

// shifted is an archive as an earlier release packed it on a machine whose clock is off.
func shifted(t *testing.T, offset time.Duration, names ...string) []byte {
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	w := tar.NewWriter(compressed)
	for i, name := range names {
		modified := time.Now().Add(offset + time.Duration(i)*time.Millisecond)
		must.OK(t, w.WriteHeader(&tar.Header{Name: "app/build/" + name, Mode: 0o644, ModTime: modified, Format: tar.FormatPAX}))
	}
	must.OK(t, w.Close())
	must.OK(t, compressed.Close())
	return packed.Bytes()
}

func TestArtifactsAreUpToDateWhateverTheClocks(t *testing.T) {
	p := newProject(t)
	sources := p.version("a.c", "1")
	for _, options := range []sandbox.Options{{Off: true}, {}, withCache} {
		m := p.machine(options)
		for _, offset := range []time.Duration{-5 * time.Hour, 5 * time.Hour} {
			m.run(sources, "make build/package", "", shifted(t, offset, "a.o", "app"), shifted(t, -offset, "package"))
			m.run(sources, "make", "app", shifted(t, offset, "app", "a.o"))
		}
	}
}

func TestArtifactsKeepTheirTimesWhereNothingIsKept(t *testing.T) {
	p := newProject(t)
	sources, times := p.version("a.c", "1"), "stat -c %y a.c build/a.o"
	built := p.machine(sandbox.Options{}).run(sources, "make; "+times+" >build/times", "a.o app")
	p.machine(sandbox.Options{}).run(sources, "make; "+times+" | cmp - build/times", "", built)
}

func TestStagesOnRunnersWithDifferentCaches(t *testing.T) {
	p := newProject(t)
	one, two, bare := p.machine(withCache), p.machine(withCache), p.machine(sandbox.Options{Off: true})
	old, pushed := p.version("a.c", "1", "b.c", "1"), p.version("a.c", "1", "b.c", "2")
	one.run(old, throughCache, "a.o b.o app")
	built := one.run(pushed, throughCache, "b.o app")
	two.run(p.version("a.c", "3", "b.c", "3"), throughCache, "a.o b.o app")
	packaged := two.run(pushed, "make build/package", "package", built)
	// This stage passes on the files of the first, which must not outdate the package.
	passedOn := bare.run(pushed, "make", "", built)
	for _, m := range []machine{one, two, bare} {
		m.run(pushed, "make build/package", "", built, packaged, passedOn)
	}
	one.run(p.version("a.c", "4", "b.c", "2"), throughCache, "a.o app")
}

func TestArtifactsLeftFromAnotherVersionStayOutdated(t *testing.T) {
	p := newProject(t)
	one, two := p.machine(withCache), p.machine(withCache)
	one.run(p.version("a.c", "1", "b.c", "1"), throughCache, "a.o b.o app")
	pushed := p.version("a.c", "2", "b.c", "broken")
	partial := one.run(pushed, "TARGET=build/a.o; "+throughCache, "a.o")
	two.run(pushed, "make build/a.o; cp -a build ~/.cache/tree", "", partial)
	two.run(pushed, makeInCache, "failed")
	two.run(pushed, "make", "failed", partial)
	p.machine(sandbox.Options{}).run(pushed, "make", "failed", partial)
}

func TestTheBaselineIsOlderThanEverySource(t *testing.T) {
	p := newProject(t)
	m := p.machine(sandbox.Options{Off: true})
	for _, offset := range []time.Duration{-time.Hour, 5 * time.Hour} {
		m.expect(m.start(protocol.Assignment{
			Checkouts: p.version("a.c", "1"),
			Baseline:  &protocol.Baseline{Repository: "org/app", Inputs: m.input(shifted(t, offset, "a.o", "app"))},
			Script:    `cp -a "$PLEASETEST_BASELINE/build" .; test build/app -nt build/a.o; make`,
		}), "a.o app")
	}
}

func TestNinjaFindsArtifactsUpToDate(t *testing.T) {
	if _, err := exec.LookPath("ninja"); err != nil {
		t.Skip("needs ninja")
	}
	p := newProject(t)
	const rules = `builddir = build
rule cc
  command = cp $in $out && echo "$out: a.h" >$out.d && echo built $out
  depfile = $out.d
  deps = gcc
build build/a.o: cc a.c
build build/app: cc build/a.o`
	m := p.machine(sandbox.Options{Off: true})
	sources := p.version("a.c", "1", "a.h", "1", "build.ninja", rules)
	first := m.run(sources, "ninja build/a.o", "build/a.o")
	second := m.run(sources, "ninja", "build/app", first)
	m.run(sources, "ninja", "", first, second)
	m.run(sources, "touch a.h; ninja", "build/a.o build/app", first, second)
}

func TestJobsWithOtherCommitsDoNotBuildInOneTreeAtOnce(t *testing.T) {
	for _, place := range []string{"mount", "host"} {
		t.Run(place, func(t *testing.T) {
			p, tree, gates := newProject(t), t.TempDir(), t.TempDir()
			good, broken, options := p.version("a.c", "1"), p.version("a.c", "broken"), sandbox.Options{Mounts: []string{tree + ":rw", gates}}
			if place == "host" {
				options = sandbox.Options{Off: true}
				push := func(source string) []protocol.Checkout {
					head := p.up.PullRequest(1, p.up.Root, map[string]string{"Makefile": makefile, "a.c": source})
					return []protocol.Checkout{p.up.Checkout(p.up.Root, head)}
				}
				good, broken = push("1"), push("broken")
			}
			m, build := p.machine(options), "make B="+tree+"; "
			m.run(p.version("a.c", "0"), build, "a.o app")
			first := m.start(protocol.Assignment{Checkouts: good, Env: map[string]string{"GATE": gates + "/open"}, Script: "echo started; " + atGate + build + "touch " + tree + "/done"})
			m.awaitStart(first)

			result, _ := m.awaitResult(m.start(protocol.Assignment{Checkouts: broken, Script: build, TimeLimit: protocol.Duration(8 * time.Second)}))
			must.Equal(t, result.Outcome, protocol.OutcomeInfraError)
			must.Contain(t, result.Detail, "with other commits")

			second := m.start(protocol.Assignment{Checkouts: broken, Env: map[string]string{"GATE": tree + "/done"}, Script: atGate + build})
			m.await("the second job to wait", func() bool { return strings.Contains(string(second.log), "Waiting for") })
			must.OK(t, os.WriteFile(gates+"/open", nil, 0o600))
			m.expect(first, "a.o app")
			m.expect(second, "failed")
		})
	}
}

func TestJobsShareAMountWithoutABuildTree(t *testing.T) {
	p, dir := newProject(t), t.TempDir()
	m := p.machine(sandbox.Options{Mounts: []string{dir + ":rw"}})
	first := m.start(protocol.Assignment{Checkouts: p.version("a.c", "1"), Env: map[string]string{"GATE": dir + "/open"}, Script: "echo started; " + atGate})
	m.awaitStart(first)
	m.run(p.version("a.c", "2"), "touch "+dir+"/open", "")
	m.expect(first, "")
}
