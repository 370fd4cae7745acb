package starter

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func guessedStage(t *testing.T, dir string) *config.Stage {
	project := Project{Repository: "acme/widgets"}
	must.OK(t, project.Complete(t.Context(), dir, io.Discard))
	return must.Get(config.Parse("file", must.Get(project.Configuration()))).Repositories[0].Branch("main").Pipeline.Stage("test")
}

func TestTheCacheSuitsTheBuildFiles(t *testing.T) {
	for files, want := range map[string]string{
		"README":                 "",
		"CMakeLists.txt":         "~/.cache",
		"meson.build":            "~/.cache",
		"pyproject.toml":         "~/.cache",
		"go.mod":                 "~/.cache ~/go/pkg/mod",
		"Cargo.toml":             "~/.cargo/registry ~/.cargo/git target",
		"package.json":           "~/.npm",
		"pom.xml":                "~/.m2",
		"MODULE.bazel":           "~/.bazel ~/.cache/bazelisk",
		"MODULE.bazel Makefile":  "~/.cache ~/.bazel",
		"pyproject.toml pom.xml": "~/.cache ~/.m2",
	} {
		dir := t.TempDir()
		for file := range strings.FieldsSeq(files) {
			must.WriteFile(t, filepath.Join(dir, file), "")
		}
		must.Equal(t, files+": "+strings.Join(guessedStage(t, dir).Cache, " "), files+": "+want)
	}
}

func TestGoReusesNoTestsResult(t *testing.T) {
	dir := t.TempDir()
	must.WriteFile(t, dir+"/Makefile", "test:\n\tgo test ./...\n")
	must.Equal(t, guessedStage(t, dir).Env["GOFLAGS"], "")
	must.WriteFile(t, dir+"/go.mod", "")
	must.Equal(t, guessedStage(t, dir).Env["GOFLAGS"], "-count=1")
}

const cmakeLists = `cmake_minimum_required(VERSION 3.21)
project(widgets C)
option(WIDGETS_BUILD_TESTS "Build the tests (slow)" OFF)
option(WIDGETS_BUILD_FUZZ_TESTS "Needs a fuzzer" OFF)
# option(OLD_BUILD_TESTS "Gone" OFF)
option(BUILD_TESTING
  "On anyway" ON)
if(WIDGETS_BUILD_TESTS)
  enable_testing()
  add_executable(unit unit.c)
  add_test(NAME unit COMMAND unit)
endif()
`

func TestOnlyThePlainTestsOfACMakeProjectAreSwitchedOn(t *testing.T) {
	for _, text := range []string{cmakeLists, "\ufeff" + strings.ReplaceAll(cmakeLists, "\n", "\r\n")} {
		must.Equal(t, testSwitches([]byte(text)), " -DWIDGETS_BUILD_TESTS=ON")
	}
}

func TestTheScriptForCMakeWorksWithAndWithoutCcache(t *testing.T) {
	programs := t.TempDir()
	for _, name := range []string{"cmake", "ctest", "make", "cc", "as", "ld", "ar", "getconf", "uname", "sh"} {
		path, err := exec.LookPath(name)
		if err != nil {
			t.Skip(err)
		}
		must.OK(t, os.Symlink(path, filepath.Join(programs, name)))
	}
	for _, path := range []string{programs, os.Getenv("PATH")} {
		dir, home := t.TempDir(), t.TempDir()
		must.WriteFile(t, dir+"/CMakeLists.txt", cmakeLists)
		must.WriteFile(t, dir+"/unit.c", "int main(void) { return 0; }\n")
		stage := guessedStage(t, dir)
		script := exec.Command("sh", "-ec", stage.Run)
		script.Dir, script.Env = dir, []string{"PATH=" + path, "HOME=" + home}
		if output, err := script.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		must.Contain(t, string(must.Get(os.ReadFile(filepath.Join(dir, stage.Reports[0])))), `<testcase name="unit"`)
		_, missing := exec.LookPath("ccache")
		_, unused := os.Stat(home + "/.cache/ccache")
		must.Equal(t, unused == nil, path != programs && missing == nil)
	}
}
