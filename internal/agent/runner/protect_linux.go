package runner

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// ProtectProcess closes this process's memory and environment, which hold the
// token, to other processes of the same user, such as its jobs.
func ProtectProcess() error {
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("hiding the runner's memory from its jobs: %w", err)
	}
	return nil
}
