package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const unscheduledBuild = `integration_builds: [{repository: example/project, branch: main, schedule: "30 2 29 2 *"}]` + "\n"

// jobOnANewRunner has a runner that keeps nothing do the next job, and returns the job's log.
func jobOnANewRunner(t testing.TB, w *World, server *Server, name string) string {
	runner := w.Runner(server, name, "--no-sandbox=false", "--one-shot", "--idle-timeout=1m")
	select {
	case <-runner.exited:
	case <-time.After(30 * time.Minute): // a real build takes longer than Wait's patience
	}
	for _, path := range must.Get(filepath.Glob(filepath.Join(w.Flags["data-dir"], "logs", "*", "*.log"))) {
		if log := string(must.Get(os.ReadFile(path))); strings.Contains(log, "on runner "+name+"\n") {
			must.Contain(t, log, "Result: passed")
			return log
		}
	}
	t.Fatalf("%s did no job: %s", name, runner.Stderr())
	return ""
}

func TestAPullRequestBuildsOnlyItsChangeOnARunnerThatIsNew(t *testing.T) {
	f := newFleet(t, "      build: {run: make && cat build/app && echo $PLEASETEST_PULL_REQUEST | tee -a ~/.cache/seen && cat ~/.cache/seen | xargs echo seen, cache: [build/, ~/.cache]}\n"+unscheduledBuild)
	f.sandboxed()
	must.Get(f.Repo.Commit("main", fakegithub.Change{Files: map[string]string{
		"Makefile": "build/app: build/a.o build/b.o\n\t@cat $^ >$@\nbuild/%.o: %.c\n\tcp $< $@\n", "a.c": "old a\n", "b.c": "old b\n",
	}}))
	Run(t, "ib", "trigger", "--database", f.Flags["database"])
	must.Contain(t, jobOnANewRunner(t, f.World, f.server, "nightly"), "starts empty", "cp a.c", "cp b.c", "left on the server")

	for changed, kept := range map[string]string{"a": "b", "b": "a"} {
		pull := f.OpenPull("contributor", map[string]string{changed + ".c": "new " + changed + "\n"})
		f.say(pull, "please test")
		log := jobOnANewRunner(t, f.World, f.server, changed)
		must.Contain(t, log, "is a copy of what integration build", "new "+changed+"\n", "old "+kept+"\n", "seen "+strconv.Itoa(pull.Number())+"\n")
		if strings.Contains(log, "cp "+kept+".c") {
			t.Errorf("%s.c was built again:\n%s", kept, log)
		}
		f.wantPassed(pull)
	}
}

// BenchmarkFirstBuild builds GoogleTest and its samples for a pull request that changes one source, on a new runner:
// before its branch has an integration build, and after. CPU time is the script's, and elapsed time the whole runner's.
func BenchmarkFirstBuild(b *testing.B) {
	const source, changed = "/usr/src/googletest", "googletest/samples/sample2.cc"
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(source), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[name] = string(must.Get(os.ReadFile(filepath.Join(source, name))))
		}
		return err
	})
	if err != nil {
		b.Skipf("needs Debian's package googletest: %v", err)
	}
	for name, cache := range map[string]string{"ccache": "~/.cache", "tree": "build/"} {
		b.Run(name, func(b *testing.B) {
			w := NewWorld(b, storetest.SQLite(b), fleetHead+`
      build:
        cache: [`+cache+`]
        run: |
          [ `+name+` = tree ] || export CMAKE_CXX_COMPILER_LAUNCHER=ccache
          TIMEFORMAT='CPU %U %S'
          time { cmake -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo -Dgtest_build_samples=ON && cmake --build build; }
`+unscheduledBuild)
			must.Get(w.Repo.Commit("main", fakegithub.Change{Files: files}))
			server := w.Serve()
			w.GitHub.DeliverTo(server.URL+"/webhook", nil)
			measure := func(name string) {
				w.Ask(w.OpenPull("contributor", map[string]string{changed: files[changed] + "int " + name + ";\n"}), "core-signer", "please test")
				began := time.Now()
				cpu := regexp.MustCompile(`CPU (\S+) (\S+)`).FindStringSubmatch(jobOnANewRunner(b, w, server, name))
				b.ReportMetric(time.Since(began).Seconds(), name+"-elapsed-s")
				b.ReportMetric(must.Get(strconv.ParseFloat(cpu[1], 64))+must.Get(strconv.ParseFloat(cpu[2], 64)), name+"-cpu-s")
			}
			measure("cold")
			Run(b, "ib", "trigger", "--database", w.Flags["database"])
			b.Log(regexp.MustCompile(`Cache: left .*`).FindString(jobOnANewRunner(b, w, server, "nightly")))
			measure("warm")
		})
	}
}
