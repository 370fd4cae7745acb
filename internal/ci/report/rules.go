package report

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// rank is how much a line says of why something failed.
type rank int

const (
	rankNone rank = iota
	// rankEcho only repeats that something failed earlier, as make's "Error 2" does.
	rankEcho
	// rankVague only has a word such as "failed" in it.
	rankVague
	// rankCrash is a signal, which says how a program ended and not why.
	rankCrash
	// rankError calls itself an error.
	rankError
	// rankCause is the message of a known tool or library.
	rankCause
	rankConfigured
)

// rule recognises one kind of line. Its pattern is tried only on lines that hold one of its
// keys, in any letter case, so that nearly all lines meet no pattern at all.
type rule struct {
	rank    rank
	keys    []string
	pattern *regexp.Regexp
}

func newRule(rank rank, keys, pattern string) rule {
	return rule{rank, strings.Split(keys, "|"), regexp.MustCompile(pattern)}
}

// demotions hold for a line whatever else it matches.
var demotions = []rule{
	// Warnings, and counts of nothing.
	newRule(rankNone, "warn|note:|remark", `^(\S+ ){0,2}\[?(?i:warning|warn|note|remark)( #\S+)?[:\]]|^\S+ \w+Warning: `),
	newRule(rankNone, "ucx  warn|ucx warn|nccl warn", `\b(UCX|NCCL) +WARN +[^C]`),
	newRule(rankNone, "0 err|0 fail|no err|no fail|0 tests f", `^[^:]*\b(?i:(0|no) (tests )?(errors?|fail\w*))\b[^1-9:]*(of \d+|in \S+)?$`),
	newRule(rankNone, "s: 0", `^([\w ]+: \d+,? )*((?i:failures|errors): 0,? ?)+(Skipped: \d+.*)?$`),
	newRule(rankEcho, "***", `^\S*make(\[\d+\])?: \*\*\* .*(Error \d+|Waiting for)`),
	newRule(rankEcho, "exit status|exit code|exited |exit with|ld returned|linker command|build stopped", `Bad exit status|ld returned \d+ exit|linker command failed|`+
		`build stopped|returned non-zero exit status|^(?i:(error: )?(\w+ ){0,4}exit(ed)? (with )?(\w+ )?(code|status):? \d+\.?)$|Exited with exit code`),
	newRule(rankEcho, "bad term|mpi_abort|traceback|failed: |error generated|errors generated|detected in the|build errors|configuring incomplete|could not compile|running ctest",
		`BAD TERMINATION|MPI_ABORT was invoked|called MPI_Abort|^Traceback \(most|^FAILED: \S+( \S+)?$|errors? (generated|detected in the comp)|`+
			`^RPM build errors|Configuring incomplete|^error: could not compile|^Errors while running CTest`),
}

// rules are in falling order of rank.
var rules = []rule{
	// Assertions: gtest, Catch2, C, pytest.
	newRule(rankCause, ": failure|failed:", `^(\S+(:\d+|\(\d+\)): Failure|(\S+:\d+: )?FAILED:)$`),
	newRule(rankCause, "assert", `Assertion .+ failed|Assertion failed(:| in )|^E +assert |^assertion .*failed`),
	// Exceptions: Python, Java, C++, Go, Rust, CMSSW.
	newRule(rankCause, "error|exception", `^(E +|Caused by: |Exception in thread "[^"]*" )?(([\w$]+\.)*[\w$]+Error|([\w$]+\.)*[\w$]*Exception)(: | \[|$)`),
	newRule(rankCause, "exception|terminate called|what():", `C\+\+ exception |^terminate called after|^what\(\): |uncaught exception of type|^Exception Message:$`),
	newRule(rankCause, "panic|data race", `^panic: |^thread '.*panicked at|^WARNING: DATA RACE`),
	// Compilers, linkers and build tools.
	newRule(rankCause, "error:|error #|error c|error l", `(:\d+|\(\d+(,\d+)?\)) ?: (fatal |catastrophic |internal compiler |runtime )?error( #?\w[\w-]*)?:`),
	newRule(rankCause, "fatal|error[", `^(nvcc|ptxas|nvlink) fatal|^(\S+: )?fatal error: |^error\[E\d+\]`),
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
	// UCX and MPI.
	newRule(rankCause, "ucx  error|ucx error|ucx  fatal|ucx fatal|fatal error in|mpi_err|occurred in mpi|mpi error", `\bUCX +(ERROR|FATAL)\b|Fatal error in \w*MPI_|\bMPI_ERR_[A-Z]|An error occurred in MPI_|\bMPI error\b`),
	// Sanitizers, compute-sanitizer and Valgrind.
	newRule(rankCause, "sanitizer|== invalid|== uninit|== program hit|== error",
		`(ERROR|WARNING|FATAL): \w+Sanitizer|^==(\d+|=+)== (Invalid |Uninitialized |Program hit |Error: )`),
	newRule(rankCause, "oom-kill|oom_kill|no space left|time limit", `oom[-_]kill|No space left on device|DUE TO TIME LIMIT`),

	newRule(rankError, "error|fatal|failed test|out of mem", `(^|[\s\[])((?i:error|fatal) ?:|(ERROR|FATAL)[\s\]])|^Failed test\b|\b[Oo]ut of memory`),
	newRule(rankCrash, "segmentation|core dumped|aborted|killed|bus error|illegal inst|point exception|on signal|by signal|with signal|caught signal",
		`(?i:segmentation (fault|violation))|core dumped|(^|\d )(Aborted|Killed)\b|Bus error|Illegal instruction|Floating point exception|(on|by|with|[Cc]aught) signal:? \d`),
	newRule(rankVague, "error|fail|fatal|exception|not found|no such file|denied|timed out|cannot |unable to|mismatch",
		`(?i)(^|[\s(\[])(errors?|fail(s|ed|ure)?|fatal|exception|not found|no such file|denied|timed out|cannot|unable to|mismatch)([\s:,;!)\]]|\.?$)`),
}

// ruleSet has a bit for each demotion, and then one for each rule.
type ruleSet uint64

type key struct {
	text  string
	rules ruleSet
}

const keyStart = 3

// keysByStart finds keys by a hash of their first three letters.
var keysByStart = indexKeys()

func hashStart(a, b, c byte) uint16 {
	const lower = 0x20
	return (uint16(a|lower)<<9 ^ uint16(b|lower)<<5 ^ uint16(c|lower)) % (1 << 14)
}

func indexKeys() *[1 << 14][]key {
	sets := map[string]ruleSet{}
	for i, rule := range slices.Concat(demotions, rules) {
		for _, text := range rule.keys {
			sets[text] |= 1 << i
		}
	}
	var index [1 << 14][]key
	for text, set := range sets {
		hash := hashStart(text[0], text[1], text[2])
		index[hash] = append(index[hash], key{text, set})
	}
	return &index
}

// candidates returns the rules whose keys are in a line, and where the first key is.
func candidates(line string) (set ruleSet, first int) {
	for i := 0; i+keyStart <= len(line); i++ {
		for _, key := range keysByStart[hashStart(line[i], line[i+1], line[i+2])] {
			end := i + len(key.text)
			if end > len(line) || !strings.EqualFold(line[i:end], key.text) || inFlagOrPath(line, i) {
				continue
			}
			if set == 0 {
				first = i
			}
			set |= key.rules
		}
	}
	return set, first
}

// inFlagOrPath spares the patterns the long command lines of a build, with their -Werror and /cuda/.
func inFlagOrPath(line string, at int) bool {
	before := line[:at]
	return strings.HasSuffix(before, "/") || strings.HasSuffix(before, "-W") || strings.HasSuffix(before, "-Wno-")
}

// classify ranks a trimmed line, if it ranks above floor. It also returns the part of the line that matters.
func (r *Reader) classify(line string, floor rank) (rank, string) {
	matches := func(patterns []*regexp.Regexp) bool {
		return slices.ContainsFunc(patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(line) })
	}
	if floor < rankConfigured && matches(r.headlines) && !matches(r.noise) {
		return rankConfigured, line
	}
	// A shell's trace, a configure step's probes and a compiler's source lines quote errors that have not happened.
	if floor >= rankCause || strings.HasPrefix(line[leading(line, digits):], " | ") ||
		hasAnyPrefix(line, "+ ", "++", "checking ", "-- Looking for", "-- Performing Test") {
		return rankNone, line
	}
	set, first := candidates(line)
	if set == 0 || matches(r.noise) {
		return rankNone, line
	}
	if first > maxHeadlineBytes-100 {
		line = safetext.Ellipsis + strings.ToValidUTF8(line[first-100:], "")
	}
	line = safetext.Cut(line, 2*maxHeadlineBytes)
	return rankBy(set, line, floor), line
}

func rankBy(set ruleSet, line string, floor rank) rank {
	found := rankNone
	for i, rule := range rules {
		if rule.rank > floor && set&(1<<(len(demotions)+i)) != 0 && rule.pattern.MatchString(line) {
			found = rule.rank
			break
		}
	}
	// ThreadSanitizer and Go's race detector call their findings warnings.
	if hasAnyPrefix(line, "WARNING: DATA RACE", "WARNING: ThreadSanitizer") {
		return found
	}
	for i, rule := range demotions {
		// A line that no rule took needs no demotion, but may yet be an echo.
		if (found > rankNone || rule.rank > floor) && set&(1<<i) != 0 && rule.pattern.MatchString(line) {
			return rule.rank
		}
	}
	return found
}
