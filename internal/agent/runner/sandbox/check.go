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
	"strings"
	"time"
)

const checkLimit = 30 * time.Second

// Check tries the sandbox with an empty job, before any other. Its error says how to fix the machine.
func (s *Sandbox) Check(ctx context.Context) error {
	if s.container != nil {
		if err := s.container.check(ctx); err != nil {
			return fmt.Errorf("--container: %w", err)
		}
	}
	if s.options.Off {
		return nil
	}
	err := s.try(ctx)
	if err != nil && os.Geteuid() == 0 {
		s.staysRoot = true
		err = s.try(ctx)
	}
	if err != nil {
		return fmt.Errorf("%w\n%s\nTo run jobs with all of this user's access instead, pass --no-sandbox",
			err, advice(err, runtime.GOOS, os.DirFS("/")))
	}
	return nil
}

func (s *Sandbox) try(ctx context.Context) error {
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
	exit, err := s.Run(ctx, job)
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
	has := func(name string) bool {
		_, err := fs.Stat(host, name)
		return err == nil
	}
	switch {
	case system != "linux":
		return "The sandbox needs Linux. Run the runner in a Linux virtual machine."
	case errors.Is(err, exec.ErrNotFound):
		return "Install bubblewrap: `apt install bubblewrap` or `dnf install bubblewrap`."
	case has(".dockerenv") || has("run/.containerenv") || has(".singularity.d") || has("run/secrets/kubernetes.io"):
		return "This is a container, which may forbid namespaces. Start it with `--security-opt seccomp=unconfined " +
			"--security-opt apparmor=unconfined --security-opt systempaths=unconfined`, or use a container for each job (--one-shot)."
	case is("kernel/apparmor_restrict_unprivileged_userns", "1"):
		return "AppArmor restricts user namespaces, as on Ubuntu 24.04. As root, put this in /etc/apparmor.d/bwrap:\n" +
			"  abi <abi/4.0>,\n  profile bwrap /usr/bin/bwrap flags=(unconfined) {\n    userns,\n  }\n" +
			"and load it with `apparmor_parser -r /etc/apparmor.d/bwrap`."
	case is("user/max_user_namespaces", "0"):
		return "User namespaces are off. As root: `sysctl -w user.max_user_namespaces=15000`, and keep that in /etc/sysctl.d."
	case is("kernel/unprivileged_userns_clone", "0"):
		return "User namespaces are off. As root: `sysctl -w kernel.unprivileged_userns_clone=1`, and keep that in /etc/sysctl.d."
	}
	return "Check each --mount, --device and --cache, and that no service setting, such as systemd's RestrictNamespaces, forbids namespaces."
}
