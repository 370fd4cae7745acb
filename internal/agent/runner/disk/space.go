// Package disk measures the room on a file system, and what a job takes of it.
package disk

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

// Amount is room on a disk.
type Amount struct{ Bytes, Inodes int64 }

// Plus is the sum.
func (a Amount) Plus(b Amount) Amount { return Amount{a.Bytes + b.Bytes, a.Inodes + b.Inodes} }

// Size writes bytes for people.
func Size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// Level is how full a disk is.
type Level int

// The levels, each worse than the last.
const (
	// Roomy has a margin beyond the reserve, so a job may start.
	Roomy Level = iota
	// Short has only the reserve left, or little more.
	Short
	// InReserve has less than the reserve.
	InReserve
	// Exhausted has so little that a write may have failed.
	Exhausted
)

// Space is one reading of a file system.
type Space struct {
	// Total is zero in what the file system does not count, as btrfs does not count inodes.
	Total, Free Amount
	// Reserve is in bytes. Zero means the default.
	Reserve int64
	// Refused says that a write failed for lack of room, whatever Free says. A quota does that.
	Refused bool
}

// Read gives the zero value, which is Roomy, for a path that cannot be measured.
func Read(path string) Space {
	var fs unix.Statfs_t
	if err := unix.Statfs(path, &fs); errors.Is(err, unix.ENOENT) && filepath.Dir(path) != path {
		return Read(filepath.Dir(path)) // it is yet to be made there
	} else if err != nil {
		return Space{}
	}
	block := blockSize(&fs)
	return Space{Total: Amount{int64(fs.Blocks) * block, int64(fs.Files)}, Free: Amount{int64(fs.Bavail) * block, int64(fs.Ffree)}}
}

// margin is the default reserve, and also what a job needs beyond the reserve to start. It is a share of a small
// disk and a fixed amount of a large one, which can be nearly full and still have room for any job.
func (s Space) margin() Amount {
	of := func(total, least, most int64) int64 { return min(max(total/40, min(least, total/16)), most) }
	return Amount{of(s.Total.Bytes, 4<<20, 1<<30), of(s.Total.Inodes, 200, 10_000)}
}

func (s Space) reserve() Amount {
	margin := s.margin()
	return Amount{cmp.Or(s.Reserve, margin.Bytes), margin.Inodes}
}

func (s Space) levels() (bytes, inodes Level) {
	of := func(total, free, reserve, margin int64) Level {
		switch {
		case total <= 0 || free-margin >= reserve:
			return Roomy
		case free >= reserve:
			return Short
		case free > margin/4:
			return InReserve
		}
		return Exhausted
	}
	reserve, margin := s.reserve(), s.margin()
	return of(s.Total.Bytes, s.Free.Bytes, reserve.Bytes, margin.Bytes), of(s.Total.Inodes, s.Free.Inodes, reserve.Inodes, margin.Inodes)
}

// Level is the worse of bytes and inodes.
func (s Space) Level() Level {
	if s.Refused {
		return Exhausted
	}
	bytes, inodes := s.levels()
	return max(bytes, inodes)
}

func (s Space) lacksInodes() bool {
	bytes, inodes := s.levels()
	return inodes > bytes
}

// Scarce picks from an amount what this disk lacks most.
func (s Space) Scarce(a Amount) int64 {
	if s.lacksInodes() {
		return a.Inodes
	}
	return a.Bytes
}

// Describe words a number that Scarce gave.
func (s Space) Describe(n int64) string {
	if s.lacksInodes() {
		return fmt.Sprint(n, " inodes")
	}
	return Size(n)
}

// Lack says what a disk that is not Roomy lacks.
func (s Space) Lack() string {
	if s.Refused {
		return "it takes no more writes, as when a quota is used up"
	}
	reserve := s.Scarce(s.reserve())
	return fmt.Sprintf("%s free, %s kept in reserve, %s needed to start a job",
		s.Describe(s.Scarce(s.Free)), s.Describe(reserve), s.Describe(reserve+s.Scarce(s.margin())))
}

// TimeToReserve is how soon the fastest of writers could reach the reserve.
func (s Space) TimeToReserve() time.Duration {
	const bytesPerMilli, inodesPerMilli = 8 << 20, 400
	millis, reserve := time.Hour.Milliseconds(), s.reserve()
	if s.Total.Bytes > 0 {
		millis = min(millis, (s.Free.Bytes-reserve.Bytes)/bytesPerMilli)
	}
	if s.Total.Inodes > 0 {
		millis = min(millis, (s.Free.Inodes-reserve.Inodes)/inodesPerMilli)
	}
	return time.Duration(max(millis, 0)) * time.Millisecond
}

// IsFull tells whether a system call failed for lack of room.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// TryWrite writes a file that it does not keep. Only that shows a user's quota.
func TryWrite(dir string, bytes int64) error {
	file, err := os.CreateTemp(dir, ".pleasetest-room-")
	if err != nil {
		return err
	}
	if err = os.Remove(file.Name()); err == nil {
		_, err = file.Write(make([]byte, bytes))
	}
	return errors.Join(err, file.Close()) // NFS tells only now
}
