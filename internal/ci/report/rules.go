package report

import (
	"regexp"
	"strings"
)

// rank is how much a line says of why something failed.
type rank int

const (
	rankNone rank = iota
	// rankHint may state a failure, but is most often harmless.
	rankHint
	// rankEcho only repeats that something failed earlier, as make's "Error 2" does.
	rankEcho
	// rankVague only has a word such as "failed" in it.
	rankVague
	// rankVerdict is a test runner's line that names a failed test.
	rankVerdict
	// rankCrash is a signal, which says how a program ended and not why.
	rankCrash
	// rankError calls itself an error.
	rankError
	// rankCause is the message of a known tool or library.
	rankCause
	rankConfigured
)

// rule recognises one kind of line. Its pattern is tried only on lines that hold one of its
// keys, in any letter case, so that nearly all lines meet no pattern at all. For the
// sake of rankCache, it must treat the digits 1 to 9 alike.
type rule struct {
	rank rank
	keys []string
	// pattern is nil where a key is enough, as a word of its own.
	pattern *regexp.Regexp
}

func newRule(rank rank, keys, pattern string) rule {
	return rule{rank, strings.Split(keys, "|"), regexp.MustCompile(pattern)}
}

func wordRule(rank rank, words string) rule { return rule{rank: rank, keys: strings.Split(words, "|")} }

// demotions hold for a line whatever else it matches.
var demotions = []rule{
	// Warnings, and counts of nothing.
	newRule(rankNone, "warn|note:|remark", `^(\S+ ){0,2}\[?(?i:warning|warn|note|remark)( #\S+)?[:\]]|^\S+ \w+Warning: `),
	newRule(rankNone, "ucx  warn|ucx warn|nccl warn", `\b(UCX|NCCL) +WARN +[^C]`),
	newRule(rankNone, "0 err|0 fail|no err|no fail|0 tests f", `^[^:]*\b(?i:(0|no) (tests )?(errors?|fail\w*))\b[^1-9:]*(of \d+|in \S+)?$|\| +0 failed \|`),
	newRule(rankNone, "s: 0", `^([\w ]+: \d+,? )*((?i:failures|errors): 0,? ?)+(Skipped: \d+.*)?$`),
	newRule(rankNone, "0 err", `^=+ .*SUMMARY: 0 (errors|hazards)|^==\d+== ERROR SUMMARY: 0 errors`),
	// Passed tests with an error in their name, ignored errors, and stack frames.
	newRule(rankHint, "✓|✔|√|pass|ok |. ok|ignored|retrying|xfail", `^(✓|✔|√|ok |(--- )?PASS(ED)?\b|\[ *(OK|PASS(ED)?) *\]|XFAIL\b)|(\.\.\. ?ok| PASSED( +\[.*)?|\(ignored\))$|\b[Rr]etrying\b`),
	newRule(rankEcho, "***", `^\S*make(\[\d+\])?: \*\*\* .*(Error \d+|Waiting for)`),
	newRule(rankEcho, "exit status|exit code|exited |exit with|ld returned|linker command|build stopped", `Bad exit status|ld returned \d+ exit|linker command failed|`+
		`build stopped|returned non-zero exit status|\bexited with [1-9]\d*\b[\w .]*$|^(?i:(error: )?(\w+ ){0,4}exit(ed)? (with )?(\w+ )?(code|status):? \d+\.?)$|Exited with exit code`),
	newRule(rankEcho, "bad term|mpi_abort|traceback|failed: |error generated|errors generated|detected in the|build errors|configuring incomplete|could not compile|running ctest",
		`BAD TERMINATION|MPI_ABORT was invoked|called MPI_Abort|^Traceback \(most|^FAILED: \S+( \S+)?$|errors? (generated|detected in the comp)|`+
			`^RPM build errors|Configuring incomplete|^error: could not compile|^Errors while running CTest`),
	// A build tool's last word, and the headings of its errors.
	newRule(rankEcho, "build fail|build error|compilation |has fail|test fail|tests fail|test error|tests error|run fail|run error|suite fail|suite error|job fail|job error|"+
		"aborted!|failure|errors|failed test|failed ex|failing |in error|there w|recipe for|command failed", `^\W*(?i:(the )?(build|compilation|tests?( run| suite)?|job|some tests|one or more tests) (has )?(fail(ed|ure|ures)|error))\b(\W*| in \d.*| with an exception\.|\.? +See above.*)$|`+
		`^\w+ aborted!$|^\W*(?i:failures|errors|(failed|failing) (tests|examples)|tests in error)\W*$|^There (was|were) \d+ (failure|error)|^(\w+: )?FAILURE\W*$|recipe for target .* failed|^error Command failed`),
	newRule(rankEcho, "failed|non-zero|aborting due|aborted due|errored after|went wrong",
		`^(The )?[Cc]ommand .*failed\.?$|returned a non-zero code|^error: aborting due to|^Aborted due to warnings|' errored after |^\* What went wrong:$`),
	newRule(rankEcho, "npm err", `^npm (ERR!|error)( (code ELIFE|errno|Exit status|Failed at|Test failed|This is|A complete log|\S+@\S+ \S+: |Linux|Darwin|argv|node |npm |Make sure|If you|not with|Tell the|You can|There is|Please|  |Lifecycle|command|path|workspace|location).*)?$`),
	newRule(rankEcho, "error]", `^\[(ERROR|error)\] +((-> )?\[Help \d|To see the full|Re-run Maven|For more information|Please refer to|After correcting|mvn <|Total time:)`),
	// Counts of failed tests.
	newRule(rankEcho, " fail| error| problem| offense|failed (", `^\W*(\w+:? ){0,3}\d+ (tests?|examples?|runs?|specs?|passed|assertions?|files?)\b[\w ]*[,;] [\w ,;]*\b[1-9]\d* (fail|error|offense)[^:]*$|^\W*[1-9]\d* (failing|(tests? )?failed|errors?|problems?)(,? \(?\d+ \w+\)?)*( in \S+| \(\S+\))?\W*$|`+
		`^Tests( run)?: .*(Failures|Errors): [1-9]|^(Tests|Test Suites): +\d+ failed|^FAILED \((failures|errors)=|^test result: FAILED`),
}

// rules are in falling order of rank.
var rules = []rule{
	// Assertions: gtest, Catch2, C, pytest.
	newRule(rankCause, ": failure|failed:", `^(\S+(:\d+|\(\d+\)): Failure|(\S+:\d+: )?FAILED:)$`),
	newRule(rankCause, "assert", `(A|side a)ssertion .+ failed|Assertion failed(:| in )|^E +assert |^assertion .*failed|^(double )?equality assertion failed$`),
	// glog and Abseil, doctest, acutest, CppUnit, and Boost.Test's JUnit.
	newRule(rankCause, "check fail|error: |... failed|forced fail|- message", `\bCheck failed: |^\S+(:\d+|\(\d+\)): ((FATAL )?ERROR: |.*\.\.\. failed$)|^forced failure$|^- message *: `),
	// PHPUnit, RSpec, xUnit.net, testify, Jest, ExUnit and testthat.
	newRule(rankCause, "failed assert|failure|error trace|expect(|** (|assertion with|match (=)",
		`^(Failed asserting that |Failure/Error: |Assert\.\w+\(\) Failure|expect\(\w+\)\.|\*\* \([\w.]+\) |Assertion with \S+ failed|match \(=\) failed|(──|--) (\d+\. )?Failure)`),
	// Exceptions: Python, Java, C++, Go, Rust, CMSSW.
	newRule(rankCause, "error|exception|failure", `^(E +|Caused by: |Uncaught |Unhandled [Ee]xception[.:] |Exception in thread "[^"]*" )?((\w+::|[\w$]+[.\\])*([A-Z][\w$]*Error|([A-Z][\w$]*)?Exception)|(\w+\.)+\w*(Error|Exception|Failure))(: | \[|:?$)`),
	newRule(rankCause, ".rb:|can't locate", `^\S+\.rb:\d+:in .+: .+ \([A-Z][\w:]+\)$|^Can't locate \S+ in @INC`),
	newRule(rankCause, "exception|terminate called|what():", `C\+\+ exception |^terminate called after|^what\(\): |uncaught exception of type|^Exception Message:$`),
	newRule(rankCause, "panic|data race", `^panic: |^thread '.*panicked at|^WARNING: DATA RACE`),
	// Compilers, linkers and build tools.
	newRule(rankCause, "error:|error #|error c|error l", `(:\d+|\(\d+(,\d+)?\)) ?: (fatal |catastrophic |internal compiler |runtime )?error( #?\w[\w-]*)?:`),
	newRule(rankCause, "fatal|error[", `^(nvcc|ptxas|nvlink) fatal|^(\S+: )?fatal error: |^error\[E\d+\]`),
	// Maven's and sbt's compilers, TypeScript, Gradle and TeX.
	newRule(rankCause, "error]|error ts|e: /|e: file|execution failed|! latex|! undefined|! package",
		`^\[(ERROR|error)\] +\S+\.\w+:(\[\d+|\d+:)|\berror TS\d+: |^e: \S+\.kts?:|^Execution failed for task |^! (LaTeX Error|Undefined control|Package \S+ Error)`),
	newRule(rankCause, "failed to execute goal|could not be resolved|non-resolvable", `^\[(ERROR|FATAL)\] +(Failed to execute goal |Plugin .* could not be resolved|Non-resolvable )`),
	// ESLint, stylelint, ShellCheck and rustfmt.
	newRule(rankCause, "error  |✖|^ sc|- sc|diff in ", `^\d+:\d+ +(error|✖)  |^\^[-^]* SC\d+|^Diff in \S+( at line |:)\d+`),
	newRule(rankCause, ".go:", `^\S+\.go:\d+:\d+: `),
	newRule(rankCause, "undefined |multiple def|cannot find -l|shared lib|cmake error|no rule to|ptxas error|nvlink error",
		`undefined (reference to|symbol)|multiple definition of|cannot find -l|error while loading shared libraries|^CMake Error|No rule to make target|^(ptxas|nvlink) error`),
	// Shells.
	newRule(rankCause, "syntax error|not found|no such file|denied|unbound|bad subst|cannot exec|unexpected eof",
		`^\S+: ((line )?\d+: .*((?i:syntax error)|not found|No such file|Permission denied|unbound variable|(?i:bad substitution)|cannot execute|unexpected EOF)|\S+: command not found)`),
	// GPUs.
	newRule(rankCause, "cudaerror|cuda_error|cuda error|cuda fail|cuda runtime|cuda driver|cuda out|hiperror|hip_error|hip error|hip fail|"+
		"hip runtime|hip driver|hip out|nccl error|nccl fail|ncclun|ncclsys|ncclin|ncclrem|_status_|no kernel image|-capable|access fault",
		`\b(cuda|hip)Error[A-Z]|\b(CUDA|HIP)_ERROR_[A-Z]|\b(?i:(cuda|hip|nccl) (runtime |driver )?(error|failure))\b|\bnccl[A-Z]\w+Error|`+
			`\b(HSA_STATUS_ERROR|(CU|HIP|ROC)[A-Z]+_STATUS_\w*(ERROR|FAILED|INVALID|NOT_|MISMATCH))|no kernel image is|no (CUDA|ROCm)-capable device|`+
			`CUDA driver version is insufficient|(CUDA|HIP) out of memory|Memory access fault by GPU`),
	newRule(rankCause, "nvrm: xid|watchdog|amdgpu", `NVRM: Xid |Watchdog caught collective|[Ww]atchdog (got stuck|thread terminated)|amdgpu.*(page fault|ring \S+ timeout|GPU reset begin)`),
	// UCX and MPI.
	newRule(rankCause, "ucx  error|ucx error|ucx  fatal|ucx fatal|fatal error in|mpi_err|occurred in mpi|mpi error", `\bUCX +(ERROR|FATAL)\b|Fatal error in \w*MPI_|\bMPI_ERR_[A-Z]|An error occurred in MPI_|\bMPI error\b`),
	// Sanitizers, compute-sanitizer and Valgrind.
	newRule(rankCause, "sanitizer|== invalid|== uninit|== program hit|== error|== conditional|== use of|== syscall",
		`(ERROR|WARNING|FATAL): \w+Sanitizer|^==(\d+|=+)== (Invalid |Conditional jump |Use of uninit|Syscall param |Uninitialized |Program hit |Error: )`),
	newRule(rankCause, "oom-kill|oom_kill|no space left|time limit", `oom[-_]kill|No space left on device|DUE TO TIME LIMIT`),

	newRule(rankError, "error|failed test|❌|e: ", `^(\[error\] +\S|error |Error in |Error response from |Failed test\b|❌|E: )`),
	newRule(rankError, "error:|error |error]|error!|error\t|fatal|out of mem", `(^|[\s\[])((?i:error|fatal) ?:|(ERROR|FATAL)[\s\]!])|\b[Oo]ut of memory`),
	// Package managers and downloads.
	newRule(rankError, "npm err|curl: (|no matching dist|could not find", `^npm (ERR!|error) (\d{3} |notarget|ERESOLVE|[Mm]issing|network|enoent|request to)|^curl: \(\d+\) |`+
		`^(No matching distribution|Could not find (a version|gem|compatible))`),
	newRule(rankCrash, "segmentation|core dumped|aborted|killed|bus error|illegal inst|point exception|on signal|by signal|with signal|caught signal|(signal: |) received by",
		`(?i:segmentation (fault|violation))|core dumped|(^|\d |\d: \S+\] )(Aborted|Killed)\b|\(signal: \d|Bus error|Illegal instruction|Floating point exception|(on|by|with|[Cc]aught) signal:? \d|^\*\*\* SIG\w+ .*received by`),
	newRule(rankVerdict, "fail|error!|error →|error -|not ok|✗|✘|✕|✖|●|[-]|) test", `^(--- )?FAIL(ED)?:? +\S|^\[ *(FAIL(ED)?|Fail|-) *\] +\S|\S +(\[FAIL(ED)?\]|FAILED|<<< (FAILURE|ERROR)!|\*\*\* FAILED \*\*\*.*)$|`+
		`^(not ok|✗|✘|✕|✖|\d+\) test|FAIL in|(Failure|Error) (→|->)|\d+\) Failed :) |^(\d+\) )?Failure:|^● .* › |\*failed\*$`),
	wordRule(rankVague, "error|errors|fail|fails|failed|failure|fatal|exception|not found|no such file|denied|timed out|cannot|unable to|mismatch|could not|couldn't|"+
		"values differ|files differ|not equal|did not match|does not match|nan detected|leak of|crashed|npm err!|but got|but was"),
	newRule(rankVague, "expected| != |ly lost", `(?i)\bexpected\b.*\b(got|but|actual|found|received|to (be|equal))\b|\bgot\b.*\bexpected\b|\d != -?\d|(definitely|indirectly) lost(: [1-9]| in loss)`),
	wordRule(rankHint, "invalid|assert|assertion|timeout|wrong|incorrect|unexpected|expected|differ|differs|mismatched|mismatches|failing|failures|nan|leak|leaked|illegal|"+
		"corrupt|corrupted|overflow|deadlock|refused|abort|aborting|out of range|out of bounds|diverged|not converge|exceeds|exceeded|can't|unsupported|violation|does not exist"),
}
