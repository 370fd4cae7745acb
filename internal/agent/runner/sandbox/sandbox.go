// Package sandbox runs a job's script: under bubblewrap, in a container, or bare.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/runner/network"
	"github.com/pleasetest/pleasetest/internal/agent/runner/process"
)

// Paths inside a sandbox or a container, the same on every runner.
const (
	Workspace = "/workspace"
	homeDir   = "/job/home"
	tmpDir    = "/tmp"

	control = "/job/control"
)

// errStart says that the script never began, so the fault is not its own.
var errStart = errors.New("the job's sandbox did not start")

// Options are what a runner declares.
type Options struct {
	// Off runs jobs that name no image directly on the host.
	Off bool
	// AsIfOn, with Off, is for simulations. It takes jobs to write no more than they could in a sandbox.
	AsIfOn bool
	// Mounts are host paths, each as PATH, PATH:ro or PATH:rw.
	Mounts []string
	// Devices are nodes or directories under /dev that every job gets.
	Devices []string
	// Caches are paths inside the job, absolute or starting with "~/".
	Caches []string
	// CacheDir is where the caches are kept, each scope under its CacheName. Jobs do not see it.
	CacheDir string
	// Container is apptainer, podman, docker or a template. Empty refuses images.
	Container string
	// Hidden are the runner's own files and directories: its token file, its work directory.
	Hidden []string
	// Network, if empty, is private, except with Off, an RDMA device or several Nodes.
	Network network.Mode
	// Nodes is how many the cluster has allotted to the runner's job, if it is known.
	Nodes int
	// PassedVariables name those of the runner's that jobs get. One may name a proxy that they cannot reach.
	PassedVariables []string
}

// Job is one script to run.
type Job struct {
	// HostWorkspace, Home and Tmp are existing directories on the host. The
	// sandbox keeps files of its own beside Home while the job runs.
	HostWorkspace, Home, Tmp string
	// Dir is the script's directory, relative to HostWorkspace.
	Dir string
	// Shell is the program and options that the script's file is given to. An
	// image that lacks the program uses "sh -e".
	Shell  []string
	Script string
	// Env is the whole environment, but for HOME and TMPDIR, which are set here.
	Env map[string]string
	// Devices are the nodes of the job's cards. Paths outside /dev are mounted read-only.
	Devices []string
	// NVIDIACards are the UUIDs of its NVIDIA cards, which container programs ask for.
	NVIDIACards []string
	Image       string
	// Memory, in bytes, and Processes are the limits that a container program is told. Zero is none.
	Memory, Processes int64
	// CacheScope names whose caches it gets. Empty means none.
	CacheScope string
	// OwnCaches are the paths that its stage keeps. They are in HostWorkspace or Home when it runs.
	OwnCaches []string
	// Version names the job's sources. Jobs that differ in it never have the same caches at once.
	Version string
	// Storage is what Reserve returned for the job. Without it the job has no caches.
	Storage Storage
	// Network is what StartNetwork returned for the job, if it was called. Run closes it.
	Network *network.Network
	// Output, Grace, Hurry, Spared and Process are as in process.Command.
	Output  io.Writer
	Grace   time.Duration
	Hurry   <-chan struct{}
	Spared  string
	Process *process.Job
}

// Sandbox runs jobs, any number at once.
type Sandbox struct {
	options   Options
	mounts    []mount
	container *template
	// staysRoot says that Check could make no user namespace, which only a runner that is root can do without.
	staysRoot bool

	mu sync.Mutex
	// cacheSets are by the name of the scope's directory.
	cacheSets map[string][]*cacheSet
}

// New checks the options. It runs nothing.
func New(options Options) (*Sandbox, error) {
	s := &Sandbox{options: options, cacheSets: map[string][]*cacheSet{}}
	s.options.Hidden = append(slices.Clone(options.Hidden), options.CacheDir)
	for _, declared := range options.Mounts {
		m, err := parseMount(declared, s.hidden())
		if err != nil {
			return nil, fmt.Errorf("--mount %s: %w", declared, err)
		}
		s.mounts = append(s.mounts, m)
	}
	for _, device := range options.Devices {
		if !isDevice(device) {
			return nil, fmt.Errorf("--device %s: not a path below /dev; use --mount for other files", device)
		}
		if _, err := os.Stat(device); err != nil {
			return nil, fmt.Errorf("--device %s: %w", device, err)
		}
	}
	err := options.checkCaches()
	if err != nil {
		return nil, err
	}
	if options.Container != "" {
		if s.container, err = parseTemplate(options.Container); err != nil {
			return nil, fmt.Errorf("--container: %w", err)
		}
	}
	return s, nil
}

// Containers says whether jobs may name an image.
func (s *Sandbox) Containers() bool { return s.container != nil }

// Paths are where the job will find its HostWorkspace and its Home.
func (s *Sandbox) Paths(job Job) (workspace, home string) {
	if s.bare(job) {
		return job.HostWorkspace, job.Home
	}
	return Workspace, homeDir
}

func (s *Sandbox) bare(job Job) bool { return s.options.Off && job.Image == "" }

// Run runs the job, and returns when all its processes are gone. An error wraps
// errStart or network.ErrLost. Except on the bare host, death by signal N shows as code 128+N.
func (s *Sandbox) Run(ctx context.Context, job Job) (process.Exit, error) {
	if s.hasOwnNetwork(job.Image) {
		return s.runInNetwork(ctx, job)
	}
	return s.runScript(ctx, job)
}

func (s *Sandbox) runScript(ctx context.Context, job Job) (process.Exit, error) {
	exit, err := s.run(ctx, job)
	if err != nil {
		return exit, fmt.Errorf("%w: %w", errStart, err)
	}
	return exit, nil
}

func (s *Sandbox) run(ctx context.Context, job Job) (process.Exit, error) {
	failed := process.Exit{Code: -1}
	files, err := os.MkdirTemp(filepath.Dir(job.Home), "control-")
	if err != nil {
		return failed, err
	}
	defer os.RemoveAll(files)
	command, err := s.command(job, files)
	if err != nil {
		return failed, err
	}
	program := filepath.Base(command.Args[0])
	command.Args = s.enterNetwork(job, command.Args)
	watch := &startWatch{out: job.Output, started: s.bare(job) && job.Network == nil}
	command.Output, command.Grace, command.Job = watch, job.Grace, job.Process
	command.Hurry, command.Spared = job.Hurry, job.Spared
	exit, err := process.Run(ctx, command)
	watch.flush()
	if err == nil && !watch.started && !exit.Stopped {
		reason := cmp.Or(strings.TrimSpace(strings.ToValidUTF8(string(watch.recent), "")), "it gave no reason")
		err = fmt.Errorf("%s ended with code %d: %s", program, exit.Code, reason)
	}
	return exit, err
}

func (s *Sandbox) command(job Job, files string) (process.Command, error) {
	if !filepath.IsLocal(filepath.Clean(job.Dir)) {
		return process.Command{}, errors.New("the script's directory is outside the workspace")
	}
	if err := os.WriteFile(filepath.Join(files, scriptFile), []byte(job.Script), 0o600); err != nil {
		return process.Command{}, err
	}
	if s.bare(job) {
		return bareCommand(job, files)
	}
	if err := writeEntry(job, files); err != nil {
		return process.Command{}, err
	}
	own := append([]mount{
		{job.HostWorkspace, Workspace, true}, {job.Home, homeDir, true}, {job.Tmp, tmpDir, true}, {files, control, false},
	}, job.Storage.cacheMounts...)
	if job.Image != "" {
		return s.containerCommand(job, files, own)
	}
	return s.bubblewrapCommand(job, files, own)
}

// bareCommand can offer only the caches in the job's home, as links.
func bareCommand(job Job, files string) (process.Command, error) {
	for _, cache := range job.Storage.cacheMounts {
		if rest, ok := strings.CutPrefix(cache.inside, homeDir+"/"); ok {
			link := filepath.Join(job.Home, rest)
			if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), os.Symlink(cache.host, link)); err != nil {
				return process.Command{}, err
			}
		}
	}
	return process.Command{
		Args: append(slices.Clone(job.Shell), filepath.Join(files, scriptFile)),
		Dir:  filepath.Join(job.HostWorkspace, job.Dir),
		Env:  job.environment(job.Home, job.Tmp),
	}, nil
}

func (job Job) environment(home, tmp string) (list []string) {
	for _, name := range slices.Sorted(maps.Keys(job.Env)) {
		if name != "HOME" && name != "TMPDIR" {
			list = append(list, name+"="+job.Env[name])
		}
	}
	return append(list, "HOME="+home, "TMPDIR="+tmp)
}
