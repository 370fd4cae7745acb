package starter

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestValuesStayText(t *testing.T) {
	for _, text := range []string{"make test", "true", "15.10", `echo "a: b" # c`, "a\n\tb", "a, b", "a && b"} {
		written, err := Project{Repository: "acme/widgets", Branch: "1.10", Test: text, Signers: []string{"@acme/all"}}.Configuration()
		must.OK(t, err)
		loaded := must.Get(config.Parse("file", written))
		if got := loaded.Repositories[0].Branch("1.10").Pipeline.Stage("test").Run; got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestGuessTest(t *testing.T) {
	for makefile, want := range map[string]string{"test: all\n": "make test", "all:\r\ncheck:\r\n": "make check", "test := 1\n": "go test -json ./... | tee go-test.json"} {
		if got := guessTest(fstest.MapFS{"go.mod": {}, "Makefile": {Data: []byte(makefile)}}).command; got != want {
			t.Errorf("%q suggests %q, want %q", makefile, got, want)
		}
	}
}

func TestReportsAreProposedOnlyWithTheCommandThatWritesThem(t *testing.T) {
	for _, c := range []struct{ file, test, want string }{
		{"CMakeLists.txt", "", "[build/junit.xml]"},
		{"pom.xml", "", "[**/target/*-reports/TEST-*.xml]"},
		{"Cargo.toml", "", "[]"},
		{"CMakeLists.txt", "./check", "[]"},
	} {
		dir := t.TempDir()
		must.OK(t, os.WriteFile(filepath.Join(dir, c.file), nil, 0o600))
		project := Project{Repository: "acme/widgets", Test: c.test}
		must.OK(t, project.Complete(t.Context(), dir, io.Discard))
		loaded := must.Get(config.Parse("file", must.Get(project.Configuration())))
		must.Equal(t, fmt.Sprint(loaded.Repositories[0].Branch("main").Pipeline.Stage("test").Reports), c.want)
	}
}

func TestInspectFindsTheRepositoryAndItsDefaultBranch(t *testing.T) {
	dir := t.TempDir()
	git := func(args ...string) {
		if output, err := exec.Command("git", append([]string{"-C", dir}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	git("init", "--initial-branch=feature")
	git("remote", "add", "origin", "git@github.com:fork/my.widgets.git")
	git("symbolic-ref", "refs/remotes/upstream/HEAD", "refs/remotes/upstream/release/next")
	for _, address := range []string{"git@github.com:acme/my.widgets.git", "https://me:secret@github.com/acme/my.widgets/", "ssh://git@host:22/acme/my.widgets.git"} {
		git("config", "remote.upstream.url", address)
		if got := inspect(t.Context(), dir); got.Repository != "acme/my.widgets" || got.Branch != "release/next" {
			t.Errorf("%s: %+v", address, got)
		}
	}
}
