package archive

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/pleasetest/pleasetest/internal/protocol/tarball"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// sandboxed selects from a tree with the directories workspace, home, tmp and cache, mounted as a sandbox does.
func sandboxed(base, patterns string) Selection {
	return Selection{
		Patterns: strings.Fields(patterns), Workspace: "/workspace", CheckedOut: func(name string) bool { return within(name, "src") },
		Mounts: []Mount{{"/job/home", base + "/home", true}, {"/tmp", base + "/tmp", true}, {"/job/home/.cache", base + "/cache", false}},
	}
}

func linkedTree(t *testing.T) string {
	return tree(t, "token", "home/.cache/covered", "home/report.xml", "tmp/dir/a", "tmp/back -> /workspace/out/release",
		"cache/bin/app", "cache/bin/run/app -> /job/home/.cache/bin/app", "cache/bin/run/data -> /workspace/src/a.c",
		"cache/bin/run/dep -> ../../external/dep", "cache/bin/run/up -> ..", "cache/external/dep",
		"workspace/src/a.c", "workspace/.git/config", "workspace/out/release/lib.so -> lib.so.1", "workspace/out/release/lib.so.1",
		"workspace/out/release/notes", "workspace/latest -> out/release", "workspace/stable -> /workspace/latest",
		"workspace/bazel-bin -> /job/home/.cache/bin", "workspace/roundabout -> ../tmp/back", "workspace/sly -> latest/../release/notes",
		"workspace/.venv/bin/python -> python3", "workspace/.venv/bin/python3 -> /usr/bin/python3", "workspace/system -> /usr/lib",
		"workspace/stage/lib -> ../out/release/lib.so.1", "workspace/stage/source -> ../src", "workspace/stage/top -> ..",
		"workspace/stage/tmp -> /tmp", "workspace/stage/near -> /workspace2/f", "workspace/stage/up -> ../../token",
		"workspace/dangling -> absent", "workspace/loop -> loop", "workspace/git -> .git", "workspace/sources -> src",
		"workspace/report.xml -> /job/home/report.xml")
}

func TestWhatPatternsTakeThroughLinks(t *testing.T) {
	base := linkedTree(t)
	const library, release = "out/release/lib.so>lib.so.1 out/release/lib.so.1", "latest>out/release out/release out/release/lib.so>lib.so.1 out/release/lib.so.1 out/release/notes"
	for patterns, want := range map[string]string{
		"latest/lib.so":          "latest>out/release " + library,
		"latest/*.so":            "latest>out/release " + library,
		"lat*/*.so":              "latest>out/release " + library,
		"**/latest/lib.so":       "latest>out/release " + library,
		"**/lib.so":              library,
		"latest/":                release,
		"latest out/release/*":   release,
		"stable/notes":           "latest>out/release out/release/notes stable>latest",
		"roundabout/notes":       "out/release/notes roundabout>out/release",
		"sly":                    "out/release/notes sly>out/release/notes",
		"sources/":               "sources>src src src/a.c",
		"report.xml":             "report.xml",
		"bazel-bin/app":          "bazel-bin bazel-bin/app",
		"bazel-bin":              "bazel-bin bazel-bin/app bazel-bin/run bazel-bin/run/app>../app bazel-bin/run/data>../../src/a.c bazel-bin/run/dep bazel-bin/run/up>..",
		".venv":                  ".venv .venv/bin .venv/bin/python>python3 .venv/bin/python3>/usr/bin/python3",
		".venv/bin/p*n":          ".venv/bin/python>python3 .venv/bin/python3>/usr/bin/python3",
		"stage/tmp/dir stage/t*": "stage/tmp stage/tmp/dir stage/tmp/dir/a stage/top>..",
		"stage": "out/release/lib.so.1 stage stage/lib>../out/release/lib.so.1 stage/near>/workspace2/f stage/source>../src " +
			"stage/tmp>/tmp stage/top>.. stage/up>/token",
	} {
		packed, report := pack(t, base+"/workspace", sandboxed(base, patterns))
		if got := listing(t, packed); got != want || len(report.Unmatched)+report.LeftOutCount > 0 {
			t.Errorf("%s: got %q and %+v, want %q", patterns, got, report, want)
		}
	}
}

func TestTheNextJobIsToldWhatItLacks(t *testing.T) {
	base := linkedTree(t)
	must.OK(t, syscall.Mkfifo(base+"/workspace/pipe", 0o600))
	packed, _ := pack(t, base+"/workspace", sandboxed(base, "system/libc.so git/config pipe dangling/ loop/a latest/*.a"))
	must.Equal(t, listing(t, packed), "dangling>absent git>.git system>/usr/lib")
	contents := must.Get(Unpack(t.Context(), bytes.NewReader(packed), t.TempDir(), Limits{}))
	must.Equal(t, contents.Outside, []string{"system"})
	must.Equal(t, contents.Lacks, []string{
		`what is behind "system": a link leads out of the job's own directories`, `what is behind "git": a link leads into git's own directory`,
		`"pipe" is not a file, a directory or a link`, `nothing matched "dangling/"`, `nothing matched "loop/a"`, `nothing matched "latest/*.a"`,
	})
}

func TestGzipLeavesOutTheLinksThatAReleasedRunnerRefuses(t *testing.T) {
	root := tree(t, "python -> python3", "python3 -> /usr/bin/python3", "up -> ../x")
	packed, report := pack(t, root, Selection{Patterns: []string{"."}, Workspace: "/workspace", Format: tarball.Gzip})
	must.Equal(t, listing(t, packed), "python>python3")
	must.Equal(t, report.LeftOutCount, 2)
}

func TestFindReadsAsTheJobWould(t *testing.T) {
	base := linkedTree(t)
	must.OK(t, os.Symlink(base+"/token", base+"/workspace/host"))
	view := must.Get(OpenView(Mount{Inside: "/workspace", Host: base + "/workspace"}, sandboxed(base, "").Mounts...))
	defer view.Close()
	if file, _, err := view.Open("host"); err == nil {
		t.Errorf("opened the host's %s", file.Name())
	}
	for pattern, want := range map[string]string{
		"bazel-bin/**/app": "cache/bin/app cache/bin/app", "bazel-*/app": "cache/bin/app", "*.xml": "home/report.xml", "stage/tmp/dir": "tmp/dir/a",
		"bazel-bin": "cache/bin/app cache/bin/app workspace/src/a.c cache/external/dep", "stage/tmp/../token": "",
		"system/*.xml": errOutside.Error(), "stage/up": errOutside.Error(), "loop": syscall.ELOOP.Error(),
	} {
		var got []string
		for _, name := range must.Get(Find(t.Context(), view, ".", pattern, 10)) {
			if file, _, err := view.Open(name); err != nil {
				got = append(got, err.Error())
			} else {
				got = append(got, string(must.Get(io.ReadAll(file))))
				file.Close()
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
}

// readNamed reads the files that the patterns match, and those up to three levels below.
func readNamed(dir string, patterns []string) map[string]string {
	files := map[string]string{}
	for _, pattern := range patterns {
		for depth := range 4 {
			for _, name := range must.Get(fs.Glob(os.DirFS(dir), pattern+strings.Repeat("/*", depth))) {
				if content, err := os.ReadFile(path.Join(dir, name)); err == nil {
					files[name] = string(content)
				}
			}
		}
	}
	return files
}

// The kernel is the judge: without a sandbox, each path must give the same file after unpacking, with the job's own gone.
func TestEveryNamedFileArrivesWhateverTheLinks(t *testing.T) {
	names := []string{"a", "b", "c"}
	for seed := range uint64(150) {
		random, base := rand.New(rand.NewPCG(seed, 0)), tree(t, "workspace/a/a/a", "home/b/b", "home/a/c/a")
		somewhere := func(depth int) (name string) {
			for range 1 + random.IntN(depth) {
				name = path.Join(name, names[random.IntN(len(names))])
			}
			return name
		}
		anywhere := func() string { return path.Join(base, []string{"workspace", "home"}[random.IntN(2)], somewhere(3)) }
		for range 40 {
			name, target := anywhere(), anywhere()
			if random.IntN(2) == 0 {
				target = must.Get(filepath.Rel(path.Dir(name), target))
			}
			if parent, _ := filepath.EvalSymlinks(path.Dir(name)); parent == path.Dir(name) {
				_ = os.Symlink(target, name) // the place may be taken
			}
		}
		patterns := []string{somewhere(2), somewhere(4), somewhere(2) + "/*"}
		want := readNamed(base+"/workspace", patterns)
		packed, _ := pack(t, base+"/workspace", Selection{Patterns: patterns, Workspace: base + "/workspace", Mounts: []Mount{{base + "/home", base + "/home", false}}})
		must.OK(t, os.RemoveAll(base))
		into := t.TempDir()
		must.Get(Unpack(t.Context(), bytes.NewReader(packed), into, Limits{}))
		for name, content := range want {
			if got, err := os.ReadFile(path.Join(into, name)); string(got) != content {
				t.Fatalf("seed %d: %s of %q is %q (%v), not %q, in %s", seed, name, patterns, got, err, content, listing(t, packed))
			}
		}
	}
}

func TestMoveGivesWhatUnpackingInPlaceWould(t *testing.T) {
	root := tree(t, "r/new/a", "r/both/a", "r/was-a-file/a", "r/was-a-link/a", "r/was-a-directory", "r/link -> new")
	must.OK(t, os.Chmod(root+"/r/both", 0o750))
	packed, _ := pack(t, root, everything)
	outside := tree(t, "kept")
	checkout := func() string {
		return tree(t, "r/both/a", "r/was-a-file", "r/was-a-link -> "+outside, "r/was-a-directory/a", "r/link -> elsewhere")
	}
	before, into := describe(t, outside), checkout()
	must.OK(t, os.Mkdir(into+"/aside", 0o700))
	must.OK(t, Move(t.Context(), into, "aside", must.Get(Unpack(t.Context(), bytes.NewReader(packed), into+"/aside", Limits{}))))
	must.Equal(t, describe(t, into), describe(t, root))
	must.Equal(t, describe(t, outside), before)

	must.FailWith(t, Move(t.Context(), tree(t, "r/.git/config", "aside/r -> /etc"), "aside", Contents{}), ErrUnsafe)
}

func TestALargeArchiveComesBackWhole(t *testing.T) {
	root := t.TempDir()
	for i := range 12 {
		must.WriteFile(t, fmt.Sprint(root, "/", i), strings.Repeat(fmt.Sprint("line ", i), 150_000))
	}
	packed, _ := pack(t, root, everything)
	into := t.TempDir()
	must.Get(Unpack(t.Context(), bytes.NewReader(packed), into, Limits{}))
	must.Equal(t, fmt.Sprint(describe(t, into)) == fmt.Sprint(describe(t, root)), true)
}
