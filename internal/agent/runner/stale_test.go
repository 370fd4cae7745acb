package runner

import (
	"testing"

	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// Each change fails the build, or gives another result, only if nothing of the first is left.
func TestAKeptTreeHidesNoChangeThatTimesDoNotShow(t *testing.T) {
	const (
		copies  = "build/app: build/a.out build/b.out\n\t@cat $^ >$@; echo built $$(cat $@)\nbuild/%.out: %.c\n\t@cp $< $@"
		objects = "build/app: build/a.o\n\t@echo built $$(cat $^)\nbuild/a.o: a.c\n\t@echo $(MODE) $$(cat first/a.h second/a.h 2>&- | head -1) >$@\n"
		listed  = "build/a.o: a.c\n\t@echo $@: *.h >build/a.d; touch $@; echo built *.h\n-include build/a.d"
		project = "cmake_minimum_required(VERSION 3.10)\nproject(p NONE)\n"
	)
	option := func(value string) string {
		return project + "option(FAST fast " + value + ")\nmessage(\"built ${FAST}\")"
	}
	for name, c := range map[string]struct {
		script        string
		before, after []string
		first, second string
	}{
		"a source that is still needed": {"make", []string{"Makefile", copies, "a.c", "1", "b.c", "2"}, []string{"Makefile", copies, "a.c", "1"}, "1 2", "failed"},
		"a header that is not":          {"make", []string{"Makefile", listed, "a.c", "", "x.h", ""}, []string{"Makefile", listed, "a.c", "", "y.h", ""}, "x.h", "y.h"},
		"a flag":                        {"make", []string{"Makefile", objects + "MODE=1", "a.c", ""}, []string{"Makefile", objects + "MODE=2", "a.c", ""}, "1", "2"},
		"a flag in a script": {"sh ci/run.sh", []string{"Makefile", objects, "a.c", "", "ci/run.sh", "make MODE=1"},
			[]string{"Makefile", objects, "a.c", "", "ci/run.sh", "make MODE=2"}, "1", "2"},
		"a header in front of another": {"make", []string{"Makefile", objects, "a.c", "", "second/a.h", "1"},
			[]string{"Makefile", objects, "a.c", "", "second/a.h", "1", "first/a.h", "2"}, "1", "2"},
		"an option's default": {"cmake -B build", []string{"CMakeLists.txt", option("OFF")}, []string{"CMakeLists.txt", option("ON")}, "OFF", "ON"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.script == "cmake -B build" {
				need(t, "cmake")
			}
			b := newBranch(t, "build")
			m := b.machine(sandbox.Options{Off: true})
			b.run(m, "ib", b.version(c.before...), c.script, c.first)
			must.Contain(t, b.run(m, "1", b.version(c.after...), c.script, c.second), "Cache: a build tree in it starts afresh, as ")
			b.run(m, "ib", b.version(c.after...), c.script, c.second)
		})
	}
}

func TestOnlyBuildTreesStartAfreshAndEachAsAWhole(t *testing.T) {
	b := newBranch(t, "~/.cache", "target", "downloads", "deps")
	m := b.machine(sandbox.Options{Off: true})
	b.run(m, "1", b.version("a.c", "1"), `mkdir -p ~/.cache/{ccache,pip,llvm/build} target/debug deps/zlib
		touch ~/.cache/{ccache/1.o,pip/a.whl,llvm/done,llvm/build/.ninja_log} target/{.rustc_info.json,debug/a.o} downloads/data deps/{done,zlib/z.o}`, "")
	b.run(m, "1", b.version(), `echo built $(find ~/.cache target downloads deps -type f | sed 's,.*/,,' | LC_ALL=C sort)`, ".rustc_info.json 1.o a.o a.whl data")
}

func TestATreeThatNamesItsPathIsNotMoved(t *testing.T) {
	for _, naming := range []string{`echo "$PWD" >`, `echo "$HOME" >`, `ln -s "$PWD" `} {
		t.Run(naming, func(t *testing.T) {
			b := newBranch(t, "build")
			for _, owner := range []string{"ib", "1"} {
				b.run(b.machine(sandbox.Options{Off: true}), owner, b.version("a.c", "1"), "make; "+naming+"build/where", "a.o app")
			}
		})
	}
}

func TestATargetThatFailedIsMadeAgain(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, options sandbox.Options) {
		b := newBranch(t, "build")
		m := b.machine(options)
		sources := b.version("a.c", "1", "Makefile", makefile+"build/test.log: build/app\n\t@grep right $< >$@\ntest: build/app\n\t@false")
		for _, owner := range []string{"ib", "1", "1"} {
			b.run(m, owner, sources, "make build/test.log", "failed")
		}
		// The rest of a failed job's tree is good.
		b.run(m, "2", sources, "make test", "failed")
		b.run(m, "2", sources, "make", "")
	})
}

func TestATreeIsBuiltAgainForARequestThatItsRulesRead(t *testing.T) {
	b := newBranch(t, "build")
	m, sources := b.machine(sandbox.Options{}), b.version("a.c", "1", "flags.mk", "MODE = $(PLEASETEST_ENABLED)")
	for _, step := range [][3]string{{"asan", "1", "a.o app"}, {"asan", "2", ""}, {"", "2", "a.o app"}} {
		cache := &protocol.Cache{Asked: map[string]string{"PLEASETEST_ENABLED": step[0], "PLEASETEST_WORKFLOWS": step[1]}}
		m.expect(b.start(m, "1", protocol.Assignment{Checkouts: sources, Script: "make", Cache: cache}), step[2])
	}
}
