package runner

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// New and check make no connection, so these addresses are only ever parsed.
func TestOptions(t *testing.T) {
	for _, c := range []struct {
		change func(*Options)
		want   string
	}{
		{func(o *Options) { o.Server = "http://localhost:8080/" }, ""},
		{func(o *Options) { o.Server = "http://[::1]:8080" }, ""},
		{func(o *Options) { o.Server, o.AllowHTTP = "http://ci.invalid", true }, ""},
		{func(o *Options) { o.Server = "http://ci.invalid" }, "--allow-http"},
		{func(o *Options) { o.Server = "HTTP://127.0.0.1.invalid" }, "--allow-http"},
		{func(o *Options) { o.Server = "ci.invalid:8080" }, "--server must be"},
		{func(o *Options) { o.Token = "" }, "token is empty"},
		{func(o *Options) { o.Token = "Your token:\nabc" }, "one word"},
		{func(o *Options) { o.Slots = 0 }, "could take no job"},
		{func(o *Options) { o.Workspace = "/w" }, "--no-sandbox"},
		{func(o *Options) { o.Workspace, o.WorkDir, o.Sandbox.Off = "/w", "/w/runner", true }, "lie apart"},
		{func(o *Options) { o.TimeLeft = -1 }, "--time-left"},
		{func(o *Options) { o.Slots = -1 }, "--slots"},
		{func(o *Options) { o.Tags = []string{"two words"} }, `tag "two words"`},
		{func(o *Options) { o.PassEnv = []string{TokenVariable} }, "--pass-env"},
	} {
		options := Options{Server: "https://ci.invalid", Token: testToken, Name: "box", WorkDir: "unused", Slots: 1}
		c.change(&options)
		if _, err := New(options); (err == nil) != (c.want == "") || (err != nil && !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%+v: got %v, want %q", options, err, c.want)
		}
	}
}

func TestACloneTokenIsNotSentInTheClear(t *testing.T) {
	a := attempt{runner: &Runner{}, Assignment: protocol.Assignment{
		TimeLimit: protocol.Duration(time.Minute), Checkouts: []protocol.Checkout{{CloneURL: "http://git.invalid/app"}},
	}}
	must.OK(t, a.check())
	a.Checkouts[0].CloneToken = "ghs_clone"
	must.Fail(t, a.check(), "--allow-http")
}

func TestNothingIsReservedTwice(t *testing.T) {
	c := newCapacity(1, simulatedCards([]string{"nvidia_h100", "nvidia_h100"}))
	reserves := func(ids ...string) bool {
		_, err := c.reserve(ids)
		return err == nil
	}
	must.Equal(t, []bool{
		reserves(), reserves(), reserves("simulated-1"), reserves("simulated-0", "simulated-1"),
		reserves("simulated-0", "simulated-0"), reserves("simulated-0"),
	}, []bool{true, false, true, false, false, true})
}

func TestTheSpoolIsCutAtItsLimit(t *testing.T) {
	s := must.Get(newSpool(filepath.Join(t.TempDir(), "log"), 5))
	defer s.close()
	for _, text := range []string{"abc", "defg", "hij"} {
		n, err := s.Write([]byte(text))
		must.OK(t, err)
		must.Equal(t, n, len(text))
	}
	s.end()
	must.OK(t, s.err())
	chunk, last, err := s.read(make([]byte, 100), 0)
	must.OK(t, err)
	must.Equal(t, string(chunk), "abcde\nThe log is cut here, at the runner's limit of 5 bytes.\n")
	must.Equal(t, last, true)
}

func TestTheSpoolReportsAFailedWrite(t *testing.T) {
	s := must.Get(newSpool(filepath.Join(t.TempDir(), "log"), 100))
	s.close()
	s.note("lost")
	must.FailWith(t, s.err(), os.ErrClosed)
}

func TestWithoutItsSandboxARunnerTakesNoJob(t *testing.T) {
	s := newTestServer(t)
	options := s.options()
	options.Sandbox.Off = false
	r := newTestRunner(t, options)
	git := must.Get(exec.LookPath("git"))
	t.Setenv("PATH", t.TempDir())
	must.OK(t, os.Symlink(git, filepath.Join(os.Getenv("PATH"), "git")))
	must.Contain(t, fmt.Sprint(r.Run(t.Context())), "bwrap", "--no-sandbox")
	s.with(func() { must.Equal(t, len(s.claims), 0) })
}
