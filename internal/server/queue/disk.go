package queue

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// maxDefaultReserve holds the deliveries that may be arriving, and as much again for the database.
const maxDefaultReserve = 2 << 30

// Disk is a file system's size and free space, in bytes. Size is 0 for one that does not tell.
type Disk struct{ Size, Free int64 }

// DiskOf reads the file system that holds a directory, or will once that is made.
func DiskOf(dir string) (Disk, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return DiskOf(parent)
	} else if err != nil {
		return Disk{}, &fs.PathError{Op: "statfs", Path: dir, Err: err}
	}
	return Disk{Size: int64(stat.Blocks) * blockSize(&stat), Free: int64(stat.Bavail) * blockSize(&stat)}, nil
}

// Space is how the data directory stands against its limits, in bytes.
type Space struct {
	Used, Quota   int64
	Free, Reserve int64
	// LastKeptRun is the last run whose files are never evicted: it is from before the upgrade, and the operator has set no limit.
	LastKeptRun int64
	// keptBytes are the artifacts of those runs.
	keptBytes int64
}

// SpaceOf fills in the default limits.
func SpaceOf(limits config.Storage, disk Disk, stored store.Storage) Space {
	if disk.Size == 0 {
		disk = Disk{Size: math.MaxInt64 / 4, Free: math.MaxInt64 / 4}
	}
	s := Space{
		Used: stored.UsedBytes, Quota: cmp.Or(limits.MaxTotalBytes, disk.Size/5*4),
		Free: disk.Free, Reserve: cmp.Or(limits.ReserveBytes, min(disk.Size/4, maxDefaultReserve)),
	}
	if keepsOldFiles(limits, stored) {
		s.LastKeptRun, s.keptBytes, s.Quota = stored.LastOldRun, stored.OldBytes, s.Quota+stored.OldBytes
	}
	return s
}

// keepsOldFiles holds after an upgrade, until the operator agrees to a limit.
func keepsOldFiles(limits config.Storage, stored store.Storage) bool {
	return stored.Upgraded && limits.MaxTotalBytes == 0 && limits.ReserveBytes == 0
}

// Left is how much more can be stored without evicting anything. It is negative past a limit.
func (s Space) Left() int64 { return min(s.Quota-s.Used, s.Free-s.Reserve) }

// QuotaIsNearer tells which of the two limits is reached first.
func (s Space) QuotaIsNearer() bool { return s.Quota-s.Used < s.Free-s.Reserve }

// capacity is how much could be stored if all that may ever be evicted went.
func (s Space) capacity() int64 { return s.Left() + max(0, s.Used-s.keptBytes) }

// forLogs lets logs go a little past both limits, since they say why a job failed.
func (s Space) forLogs() Space {
	s.Quota, s.Reserve = s.Quota+s.Quota/8, s.Reserve/2
	return s
}
