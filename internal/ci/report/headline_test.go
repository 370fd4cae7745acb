package report

import (
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

const harmless = `+ CXXFLAGS='-Wno-error=x -Werror=return-type'
checking for error_at_line... no: not found
g++ -Werror -I/opt/cuda/include -c src/error.cc
a.cc:3:1: warning: ignoring error: code [-Wunused]
   12 | throw Error("fatal: x");
warning: Cuda API error detected: cudaGetLastError returned (0x1)
[1.5] [n1:2:0] parser.c:20 UCX  WARN  failed to read a variable
Tests run: 5, Failures: 0, Errors: 0
100% tests passed, 0 tests failed out of 5
`

func logHeadline(t *testing.T, log string) string {
	t.Helper()
	summary, err := newReader(t, Patterns{}).ReadLog(strings.NewReader(log), nil)
	must.OK(t, err)
	return summary.Headline
}

func TestTheCauseIsTheHeadline(t *testing.T) {
	must.Equal(t, logHeadline(t, harmless), "")
	for _, cause := range []string{
		"src/a.cc:12:5: error: 'x' was not declared in this scope",
		`k.cu(31): error: identifier "y" is undefined`,
		"nvcc fatal   : Unsupported gpu architecture 'compute_10'",
		"a.cc:(.text+0x1c): undefined reference to `f()'",
		"./run.sh: line 4: nvcc: command not found",
		"sh: 1: Syntax error: end of file unexpected",
		"k.cu:3: CUDA error: no kernel image is available for execution on the device",
		"Memory access fault by GPU node-2 on address 0x7f00. Reason: Page not present",
		"[1.5] [n1:2:0] md.c:30 UCX  ERROR ibv_reg_mr failed: Invalid argument",
		"Abort(1) on node 0: Fatal error in PMPI_Init: Other MPI error",
		"==41==ERROR: AddressSanitizer: heap-use-after-free on address 0x602000000010",
		"WARNING: ThreadSanitizer: data race (pid=9)",
		"========= Invalid __global__ write of size 4 bytes",
		"torch.OutOfMemoryError: tried to allocate 2 GiB",
		"a: a.cc:9: int main(): Assertion `n == 4' failed.",
	} {
		log := harmless + "error: optional plugin failed\nTraceback (most recent call last):\n" + cause + "\nSegmentation fault\nKeyError: later\nmake: *** [all] Error 2\n"
		if got := logHeadline(t, log); got != cause {
			t.Errorf("got %q, want %q", got, cause)
		}
	}
	for log, want := range map[string]string{
		"terminate called after throwing an instance of 'E'\n  what():  no device\nAborted": "terminate called after throwing an instance of 'E' what():  no device",
		"CMake Error at CMakeLists.txt:3 (message):\n  No CUDA\n\n  more":                   "CMake Error at CMakeLists.txt:3 (message): No CUDA",
		"make: *** [all] Error 2\ncp: cannot stat 'x'":                                      "cp: cannot stat 'x'",
		"lookup failed\nKilled\nerror: Bad exit status from x":                              "Killed",
		"[rank3]: ValueError: x":                        "ValueError: x",
		strings.Repeat("=", 5000) + " hipErrorNoDevice": "…" + strings.Repeat("=", 99) + " hipErrorNoDevice",
	} {
		if got := logHeadline(t, log); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
