//go:build !linux

package queue

import "golang.org/x/sys/unix"

func blockSize(stat *unix.Statfs_t) int64 { return int64(stat.Bsize) }
