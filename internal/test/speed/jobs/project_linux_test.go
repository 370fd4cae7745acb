package jobs

import (
	"bufio"
	"debug/elf"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

var (
	sourceFiles = flag.Int("files", 10_000, "the number of files in the repository")
	historyMB   = flag.Int("history-mb", 100, "the size of its history")
	buildMB     = flag.Int("build-mb", 250, "the size of the build tree")
)

// project is a repository with one pull request, and the tree that building it leaves.
type project struct {
	// shared holds the directory "build", and jobs can read it.
	shared     string
	repository string
	base, head string
}

func newProject(b *testing.B) project {
	for _, tool := range []string{"git", "tar", "zstd"} {
		if _, err := exec.LookPath(tool); err != nil {
			b.Skip("needs " + tool)
		}
	}
	p := project{shared: b.TempDir(), repository: b.TempDir()}
	history := filepath.Join(b.TempDir(), "history")
	writeHistory(b, history)
	commits := strings.Fields(shell(b, p.repository, `git init -q --bare -b main; git fast-import --quiet <"$1"; rm "$1"
		git rev-parse main refs/pull/1/head`, history))
	p.base, p.head = commits[0], commits[1]
	writeBuildTree(b, filepath.Join(p.shared, "build"))
	return p
}

// writeHistory writes the input of git fast-import. The base has moved on since the pull request left it.
func writeHistory(b *testing.B, path string) {
	file := must.Get(os.Create(path))
	out, noise := bufio.NewWriter(file), rand.NewChaCha8([32]byte{})
	random := rand.New(noise)
	commit := func(ref, from string) {
		fmt.Fprintf(out, "commit %s\ncommitter author <author@example.org> 1700000000 +0000\ndata 0\n%s", ref, from)
	}
	add := func(name string, content []byte) {
		fmt.Fprintf(out, "M 100644 inline %s\ndata %d\n%s\n", name, len(content), content)
	}
	addSource := func(i int) {
		var text []byte
		for range 20 + random.IntN(120) {
			text = fmt.Appendf(text, "int step%d(int x) { return scale(x, %d) + offset%d; }\n", random.IntN(1000), random.IntN(100), i)
		}
		add(fmt.Sprintf("src/module%d/part%d/file%d.cc", i/500, i/20%25, i), text)
	}
	for blob, n := make([]byte, 1e6), 0; n < *historyMB; n++ {
		must.Get(noise.Read(blob))
		commit("refs/heads/main", "")
		add("data", blob)
	}
	commit("refs/heads/main", "deleteall\n")
	for i := range *sourceFiles {
		addSource(i)
	}
	commit("refs/pull/1/head", "from refs/heads/main\n")
	addSource(0)
	commit("refs/heads/main", "")
	addSource(1)
	must.OK(b, out.Flush())
	must.OK(b, file.Close())
}

// writeBuildTree cuts its files from this program's own code and data, so that they compress as a compiler's output
// does. A quarter of the bytes are in libraries of 8 MB, and the rest in object files of 60 KB on average.
func writeBuildTree(b *testing.B, dir string) {
	program := must.Get(elf.Open(must.Get(os.Executable())))
	defer program.Close()
	var code []byte
	for _, segment := range program.Progs {
		if segment.Type == elf.PT_LOAD {
			code = append(code, must.Get(io.ReadAll(segment.Open()))...)
		}
	}
	random, total := rand.New(rand.NewPCG(1, 1)), *buildMB*1e6
	for i, left := 0, total; left > 0; i++ {
		name, size := fmt.Sprintf("module%d/part%d/file%d.o", i/500, i/20%25, i), 1+int(random.ExpFloat64()*60e3)
		if left <= total/4 {
			name, size = fmt.Sprintf("lib/lib%d.so", i), 8e6
		}
		size = min(size, left, len(code)-1)
		must.WriteFile(b, filepath.Join(dir, name), string(code[random.IntN(len(code)-size):][:size]))
		left -= size
	}
}

func shell(b *testing.B, dir, script string, args ...string) string {
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	output, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}
