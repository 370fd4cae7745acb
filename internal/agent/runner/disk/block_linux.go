package disk

import "golang.org/x/sys/unix"

// blockSize is the unit of the counts. Bsize is only the best size for a write, which differs on virtiofs and others.
func blockSize(fs *unix.Statfs_t) int64 { return fs.Frsize }
