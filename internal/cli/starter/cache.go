package starter

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const goModules = "~/go/pkg/mod"

// cachesByFile say where the programs behind a build file keep what they download and compile. C and C++ keep
// ccache's directory and not the build tree: it goes by content, so it survives removed files and changed options.
var cachesByFile = []struct{ files, paths string }{
	{"CMakeLists.txt meson.build Makefile go.mod pyproject.toml setup.py tox.ini pnpm-lock.yaml yarn.lock", "~/.cache"},
	{"go.mod", goModules},
	{"Cargo.toml", "~/.cargo/registry ~/.cargo/git target"},
	{"MODULE.bazel", "~/.bazel ~/.cache/bazelisk"},
	{"package.json", "~/.npm"},
	{"yarn.lock", "~/.yarn"},
	{"pom.xml", "~/.m2"},
	{"gradlew", "~/.gradle/caches ~/.gradle/wrapper"},
}

// ccacheSetups have a guessed command use ccache on a runner that has it.
var ccacheSetups = map[string]string{
	"CMakeLists.txt": "if command -v ccache >/dev/null; then export CCACHE_DIR=~/.cache/ccache " +
		"CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache; fi",
	"meson.build": "export CCACHE_DIR=~/.cache/ccache # Meson uses ccache where it is installed",
	"Makefile":    `export CCACHE_DIR=~/.cache/ccache PATH="/usr/lib/ccache:/usr/lib64/ccache:$PATH" # where ccache stands in for compilers`,
}

// guessCache goes by all the build files, since a make target or a script of the user's may call any of their programs.
func guessCache(checkout fs.FS) (paths []string) {
	exists := func(file string) bool {
		_, err := fs.Stat(checkout, file)
		return err == nil
	}
	isNew := func(path string) bool {
		return !slices.ContainsFunc(paths, func(outer string) bool { return strings.HasPrefix(path, outer+"/") })
	}
	for _, row := range cachesByFile {
		if slices.ContainsFunc(strings.Fields(row.files), exists) {
			paths = append(paths, lists.Filter(strings.Fields(row.paths), isNew)...)
		}
	}
	return paths
}

// CachesGo tells whether Cache keeps Go's builds, and with them the results of its tests.
func (p Project) CachesGo() bool { return slices.Contains(p.Cache, goModules) }
