package starter

import (
	"io/fs"
	"regexp"
	"strings"
)

// guess is a test command, with the report that it writes. Without one, the tests are read from the log.
type guess struct {
	file    string
	holds   string // a regular expression
	command string
	report  string
}

// guesses are tried in order. A project's own make target knows more than its language's default.
var guesses = []guess{
	{"Makefile", `(?m)^test\s*:([^=]|$)`, "make test", ""},
	{"Makefile", `(?m)^check\s*:([^=]|$)`, "make check", ""},
	{"go.mod", "", "go test -json ./... | tee go-test.json", "go-test.json"},
	{"Cargo.toml", "", "cargo test --no-fail-fast", ""},
	{"CMakeLists.txt", "", cmakeTests, "build/junit.xml"},
	{"meson.build", "", "meson setup build && meson test -C build --print-errorlogs", "build/meson-logs/testlog.junit.xml"},
	{"MODULE.bazel", "", bazelTests, "bazel-testlogs/**/test.xml"},
	{"tox.ini", `(?m)^\[tox\]`, "tox", ""},
	{"pyproject.toml", "", pythonTests, "junit.xml"},
	{"setup.py", "", pythonTests, "junit.xml"},
	{"pnpm-lock.yaml", "", "pnpm install --frozen-lockfile --store-dir ~/.cache/pnpm-store && pnpm test", ""},
	{"yarn.lock", "", "yarn install && yarn test", ""},
	{"package-lock.json", "", "npm ci && npm test", ""},
	{"package.json", "", "npm install && npm test", ""},
	// Java takes the home from the user's account, and not from the job's HOME.
	{"pom.xml", "", `mvn --batch-mode -Dmaven.repo.local="$HOME/.m2/repository" verify`, "**/target/*-reports/TEST-*.xml"},
	{"gradlew", "", "./gradlew --gradle-user-home ~/.gradle check", "**/build/test-results/**/TEST-*.xml"},
	{"Makefile", "", "make", ""},
}

const (
	cmakeConfigure = "cmake -B build"
	// By default ctest keeps 300 KiB of a failed test's output, and failures past that cannot be compared.
	cmakeTests = cmakeConfigure + ` && cmake --build build --parallel "$(getconf _NPROCESSORS_ONLN)" && ` +
		"ctest --test-dir build --output-on-failure --output-junit junit.xml --test-output-size-failed 10000000"
	// Bazel's output stays out of ~/.cache: in a kept one it would not write the reports of unchanged tests again.
	bazelTests = `bazel --output_user_root="$HOME/bazel-output" test --test_output=errors ` +
		`--disk_cache="$HOME/.bazel/disk" --repository_cache="$HOME/.bazel/repositories" //...`
	pythonTests = "python3 -m venv .venv && .venv/bin/pip install . pytest && .venv/bin/pytest --junitxml=junit.xml"
)

// guessTest returns the first guess whose build file is there, or an empty one.
func guessTest(checkout fs.FS) guess {
	for _, g := range guesses {
		if content, err := fs.ReadFile(checkout, g.file); err == nil && regexp.MustCompile(g.holds).Match(content) {
			if g.command == cmakeTests {
				g.command = strings.Replace(g.command, cmakeConfigure, cmakeConfigure+testSwitches(content), 1)
			}
			return g
		}
	}
	return guess{}
}

// testOption finds an option such as FMT_BUILD_TESTS, and its default if it has one.
var testOption = regexp.MustCompile(`(?im)^[ \t]*option\s*\(\s*((?:\w+_)?(?:BUILD|ENABLE|WITH)_(?:UNIT_?)?TEST(?:S|ING)?)\s+"[^"]*"\s*([^\s)]*)`)

// testSwitches turns on the tests that a CMakeLists.txt leaves off by default.
func testSwitches(cmakeLists []byte) (switches string) {
	for _, option := range testOption.FindAllSubmatch(cmakeLists, -1) {
		define := " -D" + string(option[1]) + "=ON"
		if !strings.EqualFold(string(option[2]), "ON") && !strings.Contains(switches, define) {
			switches += define
		}
	}
	return switches
}
