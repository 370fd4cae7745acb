package sandbox

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"runtime"
)

// nobody is the user and group that the jobs of a runner that is root see themselves as. Programs such as tar
// and rsync expect more of user 0 than a job without capabilities may do. Outside, its files are still root's.
const nobody = "65534"

// chownCalls has, by architecture, its number for seccomp and those of its system calls that change an owner.
var chownCalls = map[string]struct {
	arch  uint32
	calls []uint32
}{
	"amd64":   {0xc000003e, []uint32{92, 93, 94, 260}},
	"arm64":   {0xc00000b7, []uint32{54, 55}},
	"ppc64le": {0xc0000015, []uint32{16, 95, 181, 289}},
	"riscv64": {0xc00000f3, []uint32{54, 55}},
}

// rootOptions are bubblewrap's for a runner that is root. filter, if set, is a file that it must have as descriptor 3.
func (s *Sandbox) rootOptions(files string) (options []string, filter string, err error) {
	// Root needs no capability to write kernel settings, and bwrap may leave them writable.
	options = []string{"--ro-bind", "/proc/sys", "/proc/sys"}
	if !s.staysRoot {
		options = append(options, "--unshare-user", "--uid", nobody, "--gid", nobody)
		// The checkout's index names root as the owner, and git would take every file for changed.
		options = append(options, "--setenv", "GIT_CONFIG_PARAMETERS", "'core.checkstat=minimal'")
	}
	program := skipChown()
	if program == nil {
		return options, "", nil
	}
	filter = filepath.Join(files, "filter")
	return append(options, "--seccomp", "3"), filter, os.WriteFile(filter, program, 0o600)
}

// skipChown is a seccomp filter under which a change of owner succeeds and does nothing, for scripts that were
// written for root. The capability to make one would also reach the host's files.
func skipChown() []byte {
	const (
		load, jumpIfEqual, answer = 0x20, 0x15, 0x06
		callOffset, archOffset    = 0, 4
		allow, errnoZero          = 0x7fff0000, 0x00050000
	)
	type instruction struct {
		Code              uint16
		SkipIf, SkipIfNot uint8
		Value             uint32
	}
	known, ok := chownCalls[runtime.GOARCH]
	if !ok {
		return nil
	}
	count := uint8(len(known.calls))
	program := []instruction{{load, 0, 0, archOffset}, {jumpIfEqual, 0, count + 1, known.arch}, {load, 0, 0, callOffset}}
	for i, call := range known.calls {
		program = append(program, instruction{jumpIfEqual, count - uint8(i), 0, call})
	}
	program = append(program, instruction{answer, 0, 0, allow}, instruction{answer, 0, 0, errnoZero})
	encoded, _ := binary.Append(nil, binary.NativeEndian, program) // its size is fixed
	return encoded
}
