package queue

import "golang.org/x/sys/unix"

// blockSize is the unit of the counts. Linux's Bsize is only the best size for a transfer.
func blockSize(stat *unix.Statfs_t) int64 { return stat.Frsize }
