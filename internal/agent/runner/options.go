package runner

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/agent/gpu"
	"github.com/pleasetest/pleasetest/internal/agent/runner/cgroup"
	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/text/weburl"
)

// TokenVariable is the environment variable that may hold the runner's token.
const TokenVariable = "PLEASETEST_TOKEN"

// Options configure a runner.
type Options struct {
	// Server is the root URL of the server.
	Server string
	Token  string
	// AllowHTTP permits plain http beyond loopback, to the server and to clone.
	AllowHTTP bool
	Name      string
	Version   string
	Tags      []string
	// WorkDir holds mirrors and workspaces, for one runner at a time.
	WorkDir string
	// Slots is how many jobs without a card run at once. It may be zero.
	Slots int
	// SimulatedGPUs offers a card that does not exist for each flavour listed.
	SimulatedGPUs []string
	// Probe finds real cards, unless some are simulated. Nil offers none.
	Probe func(context.Context, gpu.Options) gpu.Report
	// ProbeTimeout bounds each call of a vendor's program. Zero means gpu.DefaultTimeout.
	ProbeTimeout time.Duration
	// WaitForCards makes even jobs without a card wait for a slow first probe.
	WaitForCards bool
	// Flavour chooses among the real cards, or names them.
	Flavour string
	// LockDir is shared by the machine's runners. Empty means DefaultLockDir.
	LockDir string
	// Sandbox is how jobs are isolated. The runner adds its own directories.
	Sandbox sandbox.Options
	// CacheSize bounds all its caches together, in bytes. Zero means caches.DefaultLimit.
	CacheSize int64
	// Cgroups limit the memory and processes of jobs. Nil limits neither.
	Cgroups *cgroup.Pool
	// JobLimits and JobDisk, in bytes, give each job less than all but the reserve. Zero does not.
	JobLimits cgroup.Limits
	JobDisk   int64
	// DiskReserve is the room that jobs must leave on the work directory's disk, in bytes. Zero means a default for its size.
	DiskReserve int64
	// StopOnFullDisk ends a runner that would otherwise wait for room.
	StopOnFullDisk bool
	// Workspace is a fixed path for jobs without a sandbox, which then run one at a time.
	Workspace string
	// SharesWorkspace says that the caller has made Workspace for several runners, and lets only one have a job at a time.
	SharesWorkspace bool
	// Local, if set, gives a checkout copies on this machine of its submodules and LFS files, or returns nil.
	Local func(protocol.Checkout) *ci.Local
	// OneShot ends the runner after one job.
	OneShot bool
	// IdleTimeout, if not zero, ends a runner that has had no job for so long.
	IdleTimeout time.Duration
	// TimeLeft, if not zero, is how long the runner has. It takes no longer job.
	TimeLeft time.Duration
	// FinishWithin is how long running jobs may go on once the runner is told to stop.
	FinishWithin time.Duration
	// KillWait, if not zero, is how long the runner has from then until it is killed.
	KillWait time.Duration
	// PassEnv names more of the runner's environment variables for jobs to see.
	PassEnv []string
	// Logger may be nil.
	Logger *zap.Logger
}

var (
	wordPattern     = regexp.MustCompile(`^[A-Za-z0-9][\w.:=@+/-]{0,99}$`)
	variablePattern = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	tokenPattern    = regexp.MustCompile(`^[!-~]+$`)
)

func (o Options) validate() error {
	problems := []error{o.checkServer(), checkWord("name", o.Name), o.checkWorkspace(), o.checkLimits()}
	switch {
	case o.Token == "":
		problems = append(problems, errors.New("the token is empty; `pleasetest token create` makes one"))
	case !tokenPattern.MatchString(o.Token):
		problems = append(problems, errors.New("the token must be one word of ASCII, with nothing else beside it"))
	}
	if o.WorkDir == "" {
		problems = append(problems, errors.New("no work directory: give --work-dir"))
	}
	switch {
	case o.Slots < 0:
		problems = append(problems, fmt.Errorf("--slots cannot be %d", o.Slots))
	case o.Slots == 0 && len(o.SimulatedGPUs) == 0 && o.Probe == nil:
		problems = append(problems, errors.New("with no slot and no card this runner could take no job"))
	}
	if o.IdleTimeout < 0 || o.TimeLeft < 0 || o.FinishWithin < 0 || o.KillWait < 0 {
		problems = append(problems, errors.New("--finish-within, --kill-wait, --idle-timeout and --time-left cannot be negative"))
	}
	problems = append(problems, CheckProbeTimeout(o.ProbeTimeout))
	if o.Flavour != "" {
		problems = append(problems, checkWord("flavour", o.Flavour))
	}
	for _, tag := range o.Tags {
		problems = append(problems, checkWord("tag", tag))
	}
	for _, flavour := range o.SimulatedGPUs {
		problems = append(problems, checkWord("flavour", flavour))
	}
	for _, name := range o.PassEnv {
		if !variablePattern.MatchString(name) || name == TokenVariable {
			problems = append(problems, fmt.Errorf("--pass-env takes the name of a variable other than %s", TokenVariable))
		}
	}
	return errors.Join(problems...)
}

func (o Options) checkWorkspace() error {
	workDir, _ := filepath.Abs(o.WorkDir) // opening it tells of a failure
	within := func(path, dir string) bool {
		rest, err := filepath.Rel(dir, path)
		return err == nil && filepath.IsLocal(rest)
	}
	switch {
	case o.Workspace == "":
	case !o.Sandbox.Off:
		return fmt.Errorf("--workspace goes with --no-sandbox; in the sandbox it is always %s", sandbox.Workspace)
	case !filepath.IsAbs(o.Workspace):
		return errors.New("--workspace must be an absolute path")
	case within(workDir, o.Workspace) || within(o.Workspace, workDir):
		return errors.New("--workspace and --work-dir must lie apart")
	}
	return nil
}

func checkWord(what, word string) error {
	if !wordPattern.MatchString(word) {
		return fmt.Errorf("the %s %q must be up to 100 letters, digits and _.:=@+/-, starting with a letter or digit", what, word)
	}
	return nil
}

func (o Options) checkServer() error {
	if _, ok := weburl.Plain(o.Server); !ok {
		return errors.New("--server must be a plain URL such as https://ci.example.org")
	}
	return o.checkEncrypted(o.Server)
}

// checkEncrypted refuses an address to which a token would travel in the clear.
func (o Options) checkEncrypted(address string) error {
	if u, err := url.Parse(address); err == nil && weburl.Exposed(u) && !o.AllowHTTP {
		return fmt.Errorf("plain http to %s would expose a token: use https, or start the runner with --allow-http", u.Host)
	}
	return nil
}
