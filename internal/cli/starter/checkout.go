package starter

import (
	"context"
	"fmt"
	"io/fs"
	"os/exec"
	"regexp"
	"strings"
)

// gitCheckout is what git knows of a directory. What it does not know is empty.
type gitCheckout struct {
	Root, Repository, Branch string
}

// remoteAddress takes https://host/owner/name.git, ssh://git@host:22/owner/name and git@host:owner/name.
var remoteAddress = regexp.MustCompile(`^(?:(?:https?|ssh|git)://[^/]+/|[^/:]+:/?)([\w-]+/[\w.-]+?)(?:\.git)?/?$`)

// inspect asks git about dir, without using the network.
func inspect(ctx context.Context, dir string) gitCheckout {
	git := func(args ...string) string {
		command := exec.CommandContext(ctx, "git", args...)
		command.Dir = dir
		output, _ := command.Output() // no answer is an empty one
		return strings.TrimSpace(string(output))
	}
	checkout := gitCheckout{Root: git("rev-parse", "--show-toplevel")}
	// In the clone of a fork, pull requests go to upstream.
	for _, remote := range append([]string{"upstream", "origin"}, strings.Fields(git("remote"))...) {
		if match := remoteAddress.FindStringSubmatch(git("config", "--get", "remote."+remote+".url")); match != nil {
			checkout.Repository = match[1]
			refs := "refs/remotes/" + remote + "/"
			checkout.Branch = strings.TrimPrefix(git("symbolic-ref", "--quiet", refs+"HEAD"), refs)
			break
		}
	}
	for _, usual := range []string{"main", "master"} {
		if checkout.Branch == "" && git("for-each-ref", "refs/heads/"+usual, "refs/remotes/*/"+usual) != "" {
			checkout.Branch = usual
		}
	}
	if checkout.Branch == "" {
		checkout.Branch = git("branch", "--show-current")
	}
	return checkout
}

// Files lists the paths that git tracks or would add, also those that a sparse checkout leaves out.
func (c gitCheckout) Files(ctx context.Context) ([]string, error) {
	output, err := exec.CommandContext(ctx, "git", "-C", c.Root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").Output()
	if err != nil {
		return nil, fmt.Errorf("list the files of %s: %w", c.Root, err)
	}
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == 0 }), nil
}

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
	{"MODULE.bazel", "", bazelTests, "test-reports/**/test.xml"},
	{"tox.ini", `(?m)^\[tox\]`, "tox", ""},
	{"pyproject.toml", "", pythonTests, "junit.xml"},
	{"setup.py", "", pythonTests, "junit.xml"},
	{"pnpm-lock.yaml", "", "pnpm install --frozen-lockfile && pnpm test", ""},
	{"yarn.lock", "", "yarn install && yarn test", ""},
	{"package-lock.json", "", "npm ci && npm test", ""},
	{"package.json", "", "npm install && npm test", ""},
	{"pom.xml", "", "mvn --batch-mode verify", "**/target/*-reports/TEST-*.xml"},
	{"gradlew", "", "./gradlew check", "**/build/test-results/**/TEST-*.xml"},
	{"Makefile", "", "make", ""},
}

const (
	// By default ctest keeps 300 KiB of a failed test's output, and failures past that cannot be compared.
	cmakeTests = "cmake -B build && cmake --build build && " +
		"ctest --test-dir build --output-on-failure --output-junit junit.xml --test-output-size-failed 10000000"
	// bazel-testlogs is a link that leaves the workspace, and no report is read through one.
	bazelTests  = "trap 'cp -RL bazel-testlogs test-reports' EXIT; bazel test --test_output=errors //..."
	pythonTests = "python3 -m venv .venv && .venv/bin/pip install . pytest && .venv/bin/pytest --junitxml=junit.xml"
)

// guessTest returns the first guess whose build file is there, or an empty one.
func guessTest(checkout fs.FS) guess {
	for _, g := range guesses {
		if content, err := fs.ReadFile(checkout, g.file); err == nil && regexp.MustCompile(g.holds).Match(content) {
			return g
		}
	}
	return guess{}
}
