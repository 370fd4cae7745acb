package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/runner/process"
)

const checkLimit = 30 * time.Second

// Check tries the sandbox with an empty job, before any other. Its error says how to fix the machine.
func (s *Sandbox) Check(ctx context.Context) error {
	if s.container != nil {
		if err := s.container.check(ctx); err != nil {
			return fmt.Errorf("--container: %w", err)
		}
	}
	if err := s.checkBubblewrap(ctx); err != nil || !s.options.privateNetwork() {
		return err
	}
	return s.checkNetwork(ctx)
}

func (s *Sandbox) checkBubblewrap(ctx context.Context) error {
	if s.options.Off {
		return nil
	}
	err := s.try(ctx, s.runScript)
	if err != nil && os.Geteuid() == 0 {
		s.staysRoot = true
		err = s.try(ctx, s.runScript)
	}
	if err != nil {
		return fmt.Errorf("%w\n%s\nTo run jobs with all of this user's access instead, pass --no-sandbox",
			err, advice(err, runtime.GOOS, os.DirFS("/")))
	}
	return nil
}

func (s *Sandbox) try(ctx context.Context, run func(context.Context, Job) (process.Exit, error)) error {
	ctx, cancel := context.WithTimeout(ctx, checkLimit)
	defer cancel()
	// In a user namespace even root may not reach the work directory, so the trial runs there.
	dir, err := os.MkdirTemp(s.options.CacheDir, "pleasetest-check-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	job := Job{HostWorkspace: filepath.Join(dir, "job"), Script: ": >written", CacheScope: "start-up check", Output: io.Discard}
	job.Home, job.Tmp = job.HostWorkspace, job.HostWorkspace
	job.Shell = []string{"/bin/sh", "-e"}
	if err := os.Mkdir(job.HostWorkspace, 0o700); err != nil {
		return err
	}
	storage, release, err := s.Reserve(job)
	if err != nil {
		return err
	}
	defer release()
	job.Storage = storage
	exit, err := run(ctx, job)
	if err == nil && (exit.Stopped || exit.Code != 0) {
		err = errors.Join(fmt.Errorf("a trial job in the sandbox ended with code %d", exit.Code), ctx.Err())
	}
	return err
}

// advice looks in the host's files for why bubblewrap failed.
func advice(err error, system string, host fs.FS) string {
	is := func(setting, value string) bool {
		text, _ := fs.ReadFile(host, "proc/sys/"+setting)
		return strings.TrimSpace(string(text)) == value
	}
	switch {
	case system != "linux":
		return "The sandbox needs Linux. Run the runner in a Linux virtual machine."
	case errors.Is(err, exec.ErrNotFound):
		return "Install bubblewrap, and slirp4netns for the jobs' network: `apt install bubblewrap slirp4netns` or `dnf install bubblewrap slirp4netns`."
	case isContainer(host):
		return "This is a container, which may forbid namespaces. Start it with `--security-opt seccomp=unconfined " +
			"--security-opt apparmor=unconfined --security-opt systempaths=unconfined`, or use a container for each job (--one-shot)."
	case is("kernel/apparmor_restrict_unprivileged_userns", "1"):
		return apparmorAdvice("bwrap", "/usr/bin/bwrap")
	case is("user/max_user_namespaces", "0"):
		return "User namespaces are off. As root: `sysctl -w user.max_user_namespaces=15000`, and keep that in /etc/sysctl.d."
	case is("kernel/unprivileged_userns_clone", "0"):
		return "User namespaces are off. As root: `sysctl -w kernel.unprivileged_userns_clone=1`, and keep that in /etc/sysctl.d."
	}
	return "Check each --mount, --device and --cache, and that no service setting, such as systemd's RestrictNamespaces, forbids namespaces."
}

func isContainer(host fs.FS) bool {
	return slices.ContainsFunc([]string{".dockerenv", "run/.containerenv", ".singularity.d", "run/secrets/kubernetes.io"}, func(name string) bool {
		_, err := fs.Stat(host, name)
		return err == nil
	})
}

func apparmorAdvice(name, program string) string {
	return fmt.Sprintf("AppArmor restricts user namespaces, as on Ubuntu 24.04. As root, put this in /etc/apparmor.d/%s:\n"+
		"  abi <abi/4.0>,\n  profile %[1]s %s flags=(unconfined) {\n    userns,\n  }\n"+
		"and load it with `apparmor_parser -r /etc/apparmor.d/%[1]s`.", name, program)
}
