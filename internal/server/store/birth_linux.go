package store

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// birthOf returns when a file was created, or "" if its file system does not say. No copy keeps
// that time, and unlike the numbers of inode and device it outlasts every restart and remount.
func birthOf(directory int, path string) string {
	var info unix.Statx_t
	err := unix.Statx(directory, path, unix.AT_EMPTY_PATH, unix.STATX_BTIME, &info)
	if err != nil || info.Mask&unix.STATX_BTIME == 0 || info.Btime.Sec == 0 {
		return ""
	}
	return fmt.Sprintf("%d.%09d", info.Btime.Sec, info.Btime.Nsec)
}
