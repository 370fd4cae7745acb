package checkout

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// index is an index file of version 2 or 3, as gitformat-index(5) describes it. It is read and written here because
// git has no way to take new file times without reading every file again.
type index struct {
	data    []byte
	entries []entry
}

type entry struct {
	path string
	// fields are part of the index's data.
	fields []byte
	// lfs says that the file holds the content that its blob points to.
	lfs bool
	// intact says that nothing had touched the file when the sources were listed.
	intact bool
}

// Where an entry has its fields.
const (
	atChanged  = 0
	atModified = 8
	atInode    = 20
	atMode     = 24
	atSize     = 36
	atID       = 40
	atFlags    = 60
	atName     = 62
)

const (
	indexHeaderBytes = 12
	flagExtended     = 0x4000
	flagUnchanged    = 0x8000

	modeLink      = 0o120000
	modeSubmodule = 0o160000
)

var errIndex = errors.New("git wrote an index of an unknown form")

func parseIndex(data []byte) (*index, error) {
	if len(data) < indexHeaderBytes+sha1.Size || string(data[:7]) != "DIRC\x00\x00\x00" || data[7] != 2 && data[7] != 3 {
		return nil, errIndex
	}
	count, rest := int(binary.BigEndian.Uint32(data[8:])), data[indexHeaderBytes:len(data)-sha1.Size]
	entries := make([]entry, 0, min(count, len(rest)/atName))
	for range count {
		start := atName
		if len(rest) > atName && binary.BigEndian.Uint16(rest[atFlags:])&flagExtended != 0 {
			start += 2
		}
		length := bytes.IndexByte(rest[min(start, len(rest)):], 0)
		padded := (start + length + 8) &^ 7
		if length < 0 || padded > len(rest) {
			return nil, errIndex
		}
		entries = append(entries, entry{path: string(rest[start : start+length]), fields: rest[:atName]})
		rest = rest[padded:]
	}
	return &index{data: data, entries: entries}, nil
}

func (x *index) write(path string) error {
	body := x.data[:len(x.data)-sha1.Size]
	sum := sha1.Sum(body)
	copy(x.data[len(body):], sum[:])
	// A new file: ext4 sends one that is truncated or replaced to the disk at once.
	if err := os.Remove(path); err != nil {
		return err
	}
	return os.WriteFile(path, x.data, 0o666)
}

func (x *index) find(path string) (*entry, bool) {
	i, found := slices.BinarySearchFunc(x.entries, path, func(e entry, path string) int { return strings.Compare(e.path, path) })
	if !found {
		return nil, false
	}
	return &x.entries[i], true
}

// assumeSubmodulesUnchanged sets or clears git's assume-unchanged on each, and tells whether there are any.
func (x *index) assumeSubmodulesUnchanged(assume bool) (found bool) {
	for _, e := range x.entries {
		if e.mode() == modeSubmodule {
			flags := binary.BigEndian.Uint16(e.fields[atFlags:]) &^ flagUnchanged
			if found = true; assume {
				flags |= flagUnchanged
			}
			binary.BigEndian.PutUint16(e.fields[atFlags:], flags)
		}
	}
	return found
}

func (e *entry) field(at int) uint32 { return binary.BigEndian.Uint32(e.fields[at:]) }
func (e *entry) mode() uint32        { return e.field(atMode) }
func (e *entry) size() uint32        { return e.field(atSize) }
func (e *entry) id() string          { return hex.EncodeToString(e.fields[atID:atFlags]) }
func (e *entry) regular() bool       { return e.mode() != modeLink && e.mode() != modeSubmodule }
func (e *entry) written() bool       { return e.field(atModified) != 0 || e.field(atInode) != 0 }

// sameFile tells whether the entry describes that file, but for its times.
func (e *entry) sameFile(stat *unix.Stat_t) bool {
	return e.field(atInode) == uint32(stat.Ino) && e.size() == uint32(stat.Size)
}

func (e *entry) sameTimes(stat *unix.Stat_t) bool {
	times := timesOf(stat)
	return bytes.Equal(e.fields[:len(times)], times[:])
}

func (e *entry) setTimes(stat *unix.Stat_t) {
	times := timesOf(stat)
	copy(e.fields, times[:])
}

func timesOf(stat *unix.Stat_t) (times [16]byte) {
	for at, time := range [...]unix.Timespec{atChanged / 8: stat.Ctim, atModified / 8: stat.Mtim} {
		binary.BigEndian.PutUint32(times[at*8:], uint32(time.Sec))
		binary.BigEndian.PutUint32(times[at*8+4:], uint32(time.Nsec))
	}
	return times
}
