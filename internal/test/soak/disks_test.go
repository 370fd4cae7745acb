package soak

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

const (
	runnerDiskMiB = 64
	// artifactMiB is what each `unit` job uploads, so that the data directory's disk overflows even in a short soak.
	artifactMiB = 4
	// ownMounts is set in the environment once the test has a mount namespace of its own.
	ownMounts = "PLEASETEST_TEST_OWN_MOUNTS"
)

// serverDiskMiB grows with the database, and with the unfinished runs, whose artifacts are never evicted.
func serverDiskMiB() int { return 40 + *pulls }

func hasSmallDisks() bool { return os.Getenv(ownMounts) != "" }

func mayMount() bool {
	return exec.Command("unshare", "--mount", "mount", "-t", "tmpfs", "tmpfs", os.TempDir()).Run() == nil
}

// enterMountNamespace starts the test again in one, if it may.
func enterMountNamespace() error {
	if hasSmallDisks() || !mayMount() {
		return nil
	}
	unshare, err := exec.LookPath("unshare")
	if err != nil {
		return err
	}
	return syscall.Exec(unshare, append([]string{"unshare", "--mount"}, os.Args...), append(os.Environ(), ownMounts+"=1"))
}

// smallDisk is a plain directory unless hasSmallDisks.
func smallDisk(t *testing.T, mib int) string {
	dir := t.TempDir()
	if hasSmallDisks() {
		must.OK(t, exec.Command("mount", "-t", "tmpfs", "-o", fmt.Sprintf("size=%dm", mib), "tmpfs", dir).Run())
		t.Cleanup(func() { must.OK(t, exec.Command("umount", "--lazy", dir).Run()) })
	}
	return dir
}

// fillDisk leaves no room on a runner's disk.
func (r *runner) fillDisk(t *testing.T) (makeRoom func()) {
	ballast := filepath.Join(r.disk, "ballast")
	if err := os.WriteFile(ballast, make([]byte, runnerDiskMiB<<20+1), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	return func() { must.OK(t, os.Remove(ballast)) }
}
