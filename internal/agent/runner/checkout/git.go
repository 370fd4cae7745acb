package checkout

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/agent/runner/process"
)

const (
	maxGitOutput = 4 << 20
	// From 2.34 git merges with one default strategy, and reads configuration
	// from the environment.
	leastGitMajor, leastGitMinor = 2, 34
)

// hostVariables are what git needs to be found and to reach the network.
var hostVariables = []string{
	"PATH", "LD_LIBRARY_PATH", "GIT_EXEC_PATH",
	"http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", "no_proxy", "NO_PROXY",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH",
}

var fixedVariables = []string{
	"HOME=" + os.DevNull, "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1",
	"GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=https:http:file", "LC_ALL=C",
	// This package reads and writes these formats itself.
	"GIT_DEFAULT_HASH=sha1", "GIT_DEFAULT_REF_FORMAT=files", "GIT_INDEX_VERSION=2",
	// With these, every runner makes the same merge commit.
	"GIT_AUTHOR_NAME=pleasetest", "GIT_AUTHOR_EMAIL=runner@pleasetest.invalid", "GIT_AUTHOR_DATE=2000-01-01T00:00:00Z",
	"GIT_COMMITTER_NAME=pleasetest", "GIT_COMMITTER_EMAIL=runner@pleasetest.invalid", "GIT_COMMITTER_DATE=2000-01-01T00:00:00Z",
}

type setting struct{ key, value string }

var fixedSettings = []setting{
	{"core.hooksPath", os.DevNull},
	{"init.defaultBranch", "pleasetest"},
	{"checkout.workers", strconv.Itoa(min(runtime.GOMAXPROCS(0), 8))},
	// Only Tidy moves a mirror's objects, and it must be over before its lock is released.
	{"maintenance.auto", "false"},
	{"gc.autoDetach", "false"},
	// Each job copies the loose objects one by one, and has no use for bitmaps.
	{"gc.auto", "512"},
	{"repack.writeBitmaps", "false"},
	// Git would send the token on to the new address.
	{"http.followRedirects", "false"},
	{"http.lowSpeedLimit", "1"},
	{"http.lowSpeedTime", strconv.Itoa(int(answerTimeout.Seconds()))},
}

// git runs commands in one directory, cut off from the host's configuration.
type git struct {
	dir string
	// token reaches git through its environment alone.
	token string
	// env adds to its environment.
	env []string
}

type gitError struct {
	verb   string
	code   int
	output string
}

func (e *gitError) Error() string {
	return fmt.Sprintf("git %s (exit code %d): %s", e.verb, e.code, e.output)
}

func (g git) run(ctx context.Context, args ...string) error {
	_, err := g.output(ctx, args...)
	return err
}

func (g git) output(ctx context.Context, args ...string) (string, error) {
	return g.copyOutput(ctx, io.Discard, args...)
}

// copyOutput also writes all that git prints to whole, however long it is.
func (g git) copyOutput(ctx context.Context, whole io.Writer, args ...string) (string, error) {
	var output cappedBuffer
	exit, err := process.Run(ctx, process.Command{
		Args: append([]string{"git"}, args...), Dir: g.dir, Env: g.environment(), Output: io.MultiWriter(&output, whole),
	})
	if err != nil {
		return "", err
	}
	if exit.Stopped {
		return "", ctx.Err()
	}
	text := g.hideToken(strings.TrimRight(string(output), "\n"))
	if exit.Code != 0 {
		return "", &gitError{verb: args[0], code: exit.Code, output: text}
	}
	return text, nil
}

// hideToken is for what a remote says, which may quote the request.
func (g git) hideToken(text string) string {
	if g.token == "" {
		return text
	}
	return strings.NewReplacer(g.credentials(), "***", g.token, "***").Replace(text)
}

func (g git) credentials() string {
	return base64.StdEncoding.EncodeToString([]byte("x-access-token:" + g.token))
}

func (g git) environment() []string {
	// The ceiling keeps git out of a repository that holds the work directory.
	env := append(slices.Clone(fixedVariables), "GIT_CEILING_DIRECTORIES="+filepath.Dir(g.dir))
	for _, name := range hostVariables {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	env = append(env, g.env...)
	settings := slices.Clone(fixedSettings)
	if g.token != "" {
		settings = append(settings, setting{"http.extraHeader", "Authorization: Basic " + g.credentials()})
	}
	for i, s := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s.key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s.value))
	}
	return append(env, fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(settings)))
}

func (g git) checkVersion(ctx context.Context) error {
	need := fmt.Sprintf("a runner needs git %d.%d or newer", leastGitMajor, leastGitMinor)
	version, err := g.output(ctx, "version")
	if err != nil {
		return fmt.Errorf("%s: %w", need, err)
	}
	var major, minor int
	_, err = fmt.Sscanf(version, "git version %d.%d", &major, &minor)
	if err != nil || slices.Compare([]int{major, minor}, []int{leastGitMajor, leastGitMinor}) < 0 {
		return fmt.Errorf("%s, and found %q", need, version)
	}
	return nil
}

// cappedBuffer keeps the start of what is written to it.
type cappedBuffer []byte

func (b *cappedBuffer) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), maxGitOutput-len(*b))]...)
	return len(p), nil
}
