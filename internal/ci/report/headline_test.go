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

func TestSignaturesIgnoreWhatChangesBetweenRuns(t *testing.T) {
	for _, pair := range [][2]string{
		{"[1757919464.794816] [gpu05:194643:0]   md.c:309 UCX  ERROR reg(address=0x7ef5f2306000) failed", "[175792210.1] [b11:22:0] md.c:309 UCX ERROR reg(address=0x7f3a51c04000) failed"},
		{"/b/tmp/rpm-tmp.Qx41Lm: line 69: syntax error", "/c/tmp/rpm-tmp.b7TzKe: line 69: syntax error"},
		{"/work/7/src/a.cc:3: error: x", "/home/ci/81/src/a.cc:3: error: x"},
		{"==41==ERROR: AddressSanitizer: SEGV at pc 0x4005d6 thread T1", "==9==ERROR: AddressSanitizer: SEGV at pc 0x4105d6 thread T2"},
		{"2025-10-09 09:00:01,5 lost 10.0.0.1:80 after 1m3.5s (pid 4)", "2025-11-01 19:10:11,7 lost 10.0.3.9:8080 after 20 ms (pid 51)"},
		{"GPU-0a1b2c3d-0000-1111-2222-333344445555 fell off on node a7", "GPU-ffffffff-0000-1111-2222-333344445555 fell off on node b"},
		{"[rank0]: a1:12:34 [0] NCCL error at Thu Oct  9 09:00:12 2025", "[rank3]: b2:5:6 [3] NCCL error at Fri Oct 10 19:00:12 2025"},
		{"no route to db1.example.org:5432", "no route to db2.example.org:6000"},
		{"2/5 Test #2: a ......***Timeout 9.01 sec", "12/61 Test #13: a ...***Timeout  9.20 sec"},
		{"not ok 4 - sum", "not ok 5 - sum"},
	} {
		if a, b := Signature(pair[0]), Signature(pair[1]); a != b || a == "" {
			t.Errorf("one failure has the signatures %q and %q", a, b)
		}
	}
}

func TestSignaturesKeepTheCause(t *testing.T) {
	for _, pair := range [][2]string{
		{"hipErrorInvalidValue at L.cc:88", "hipErrorNoDevice at L.cc:88"},
		{"hipErrorInvalidValue at L.cc:88", "hipErrorInvalidValue at L.cc:89"},
		{"[L.cc:88] bad size", "[L.cc:89] bad size"},
		{"/tmp/x/node1.cc:12:10: error: x", "/tmp/x/node1.cc:13:10: error: x"},
		{"launch returned 0x1", "launch returned 0x2"},
		{"HRESULT 0x80004005", "HRESULT 0x80070057"},
		{"CUDA error 700", "CUDA error 719"},
		{"cannot open /tmp/a/in.root", "cannot open /tmp/a/out.root"},
		{"Segmentation fault in Buffer::copy", "Segmentation fault in Buffer::fill"},
		{"assert 1 == 2", "assert 1 == 3"},
		{"got 0x00000000deadbeef, want 0", "got 0x00000000deadbeee, want 0"},
	} {
		if a, b := Signature(pair[0]), Signature(pair[1]); a == b || a == "" {
			t.Errorf("%q and %q have the signatures %q and %q", pair[0], pair[1], a, b)
		}
	}
	for _, bare := range []string{"", "Failed", "exit status 1", "exit code: 139", "Process completed with exit code 2.", "exited with error code 1 after 3 s",
		"Aborted (core dumped)", "Killed by signal 9 (SIGKILL)", "make[2]: *** [all] Error 2", "/bin/sh: line 1: 245 Aborted (core dumped) a",
		"subprocess.CalledProcessError: Command 'x' returned non-zero exit status 1.", "srun: error: n1: task 0: Exited with exit code 1", "not ok 3"} {
		if got := Signature(bare); got != "" {
			t.Errorf("%q has the signature %q", bare, got)
		}
	}
}

func TestSignatureOfAUCXError(t *testing.T) {
	got := Signature("[1760000412.204117] [gpu01:48211:0] /src/md.c:309 UCX ERROR reg(address=0x7f3a51c04000) failed: Invalid argument")
	must.Equal(t, got, "[<time>] [<host>] md.c:309 UCX ERROR reg(address=<address>) failed: Invalid argument")
}
