package report

import (
	"regexp"
	"slices"
	"strings"
)

const (
	// placeFrames is how many frames of a stack say where something failed.
	placeFrames = 3
	maxFrames   = 256
)

var (
	// pythonFrame has the innermost frame last, but for faulthandler's, which lacks the second comma.
	pythonFrame = withKeys(`File "|: in `, `^File ".*", line \d+(, in .*)?$|^\S+\.py:\d+: in \S+$`)
	// otherFrame is a frame of faulthandler, gdb, a sanitizer, Valgrind, UCX, Open MPI, glibc, glog, PyTorch, Rust, Java or Node.js.
	otherFrame = withKeys(`File "|#|0x|Frame:|at |::`, `^(\d+: +(0x[0-9a-f]+ - |\S+::\S+$|<.*>::)|File ".*", line \d+ in |(frame )?#\d+:? +(0x|<|\S+.*(0x|:\d| from ))|(\[ ?\d+\]|\d+) +(0x[0-9a-f]+ |\S+\(\S*\) ?\[0x)|`+
		`\S+\(\S*\) ?\[0x[0-9a-f]+\]$|@ +0x[0-9a-f]+ |(at|by) 0x[0-9A-Fa-f]+:? |(Host|Device) Frame:|at .*(:\d+\)?|\((Native Method|Unknown Source)\))$)`)
	goroutine = regexp.MustCompile(`^(goroutine \d+ .*\]|(Previous )?(?i:read|write) at .*goroutine.*|Goroutine \d+ .* created at):$`)
	goFrame   = regexp.MustCompile(`^\S+\(.*\)$|^created by `)

	// runtimeFrames are in the language, the system or the test framework, and say nothing of what failed.
	runtimeFrames = []keyedPattern{
		withKeys(".so", `\b(lib(c|m|dl|rt|pthread|stdc\+\+|c\+\+|gcc_s|[atm]san|ubsan|ucs|python[\d.]*)|ld-linux[\w-]*)(-[\d.]+)?\.so`),
		withKeys("__|_start|start_thread|clone|ucs_|gsignal|abort|operator ", `(^|[ (])(__libc_\w+|_start|start_thread|_*clone3?|__restore_rt|`+
			`__(GI|pthread|interceptor|asan|tsan|sanitizer|cxa|assert)\w*|ucs_\w+|gsignal|abort|operator (new|delete))\b`),
		withKeys("testing::|Catch::|doctest::|boost::|CppUnit::", `(^|[ (])(testing|Catch|doctest|boost::(unit_test|detail)|CppUnit)::`),
		withKeys("vg_replace_|vgpreload|libsanitizer|compiler-rt|/sysdeps/|nptl/|/include/c++/|/rustc/|<frozen |/_pytest/|/pluggy/|/xdist/|/execnet/|"+
			"-packages/pytest/|(node:|at node:|<signal handler|??|<unknown|(unknown)", ``),
		withKeys("::", `^\d+: +(0x[0-9a-f]+ - )?<?(core|std|alloc|test|__rustc)::`),
		withKeys("/python", `/python[\d.]+/((unittest|importlib|multiprocessing|concurrent|asyncio)/|\w+\.py)`),
		withKeys("", `^((runtime|testing)[./]|panic\(|created by |at (java|javax|jdk|sun|junit|org\.(junit|opentest4j|apache\.maven))\.)`),
		withKeys("0x", `^\W*\d*\W*0x[0-9a-f]+\W*$`),
	}
	// reportingFrame only raises an error or prints the stack, so the place is further out.
	reportingFrame = regexp.MustCompile(`(?i)stack_?(trace|dump)|backtrace|sig(nal)?_?handler|LogMessage|abort|assert|check_?(fail|impl)|fatal|panic|throw|(Error|Exception)::`)
	pythonPackage  = regexp.MustCompile(`-packages/[^/"]+`)
	// libraryFrames are in what the project has installed, which may be the project itself.
	libraryFrames = []keyedPattern{
		withKeys("/site-packages/|/dist-packages/|/node_modules/|/.cargo/|/pkg/mod/", ``),
		withKeys("/usr/|/lib|/opt/", `[ ("]/(usr/(lib|include|local/cuda)|lib(64)?/|opt/(rocm|cuda))`),
		withKeys(".so", `\blib(cu[a-z]+|amdhip64|hsa-runtime64|[nr]ccl|mpi|uc[pt]|torch\w*|c10\w*)\.so`),
	}
)

// frame is a line of a stack, with the lines under it that give its source or its file.
type frame struct {
	text          string
	indent        int
	innermostLast bool
}

func parseFrame(line causeLine, inGoroutine bool) (_ frame, ok bool) {
	f := frame{text: line.text, indent: line.indent}
	if line.isError {
		return f, false
	}
	f.innermostLast = pythonFrame.matches(line.body)
	return f, f.innermostLast || otherFrame.matches(line.body) || inGoroutine && goFrame.MatchString(line.body)
}

// stack is the frames that have come in a row.
type stack struct {
	frames []frame
	// isGo says that it is a goroutine's, whose frames have no mark.
	isGo bool
}

func (s *stack) push(f frame) {
	f.text = strings.Clone(f.text)
	switch {
	case strings.Contains(f.text, "<signal handler called>"):
		s.frames = nil
	case len(s.frames) < maxFrames:
		s.frames = append(s.frames, f)
	case f.innermostLast:
		s.frames = append(s.frames[1:], f)
	default:
		s.frames[maxFrames-1] = f
	}
}

// continues takes a line that belongs to the last frame, and tells whether it did.
func (s *stack) continues(line causeLine) bool {
	if len(s.frames) == 0 || line.isError || line.body == "" {
		return false
	}
	last := &s.frames[len(s.frames)-1]
	if line.indent <= last.indent || len(last.text) > maxCauseBytes || !last.innermostLast && !s.isGo && !hasAnyPrefix(line.body, "in /", "at /", "at .") {
		return false
	}
	if strings.ContainsFunc(line.body, isWordRune) {
		last.text += "\n" + line.text
	}
	return true
}

// places returns the innermost frames of the project's own code, or else of libraries.
func (s *stack) places() []string {
	if len(s.frames) == 0 {
		return nil
	}
	frames, innermostLast := slices.Clone(s.frames), s.frames[0].innermostLast
	if innermostLast {
		slices.Reverse(frames)
	}
	var own, library, packages []string
	counted := 0
	for _, f := range frames {
		where := strings.TrimSpace(f.text)
		if innermostLast {
			where, _, _ = strings.Cut(where, "\n")
		}
		isThere := func(p keyedPattern) bool { return p.matches(where) }
		if counted >= placeFrames || slices.ContainsFunc(runtimeFrames, isThere) {
			continue
		}
		if !slices.ContainsFunc(libraryFrames, isThere) {
			if own = append(own, f.text); !reportingFrame.MatchString(where) {
				counted++
			}
			continue
		}
		if len(library) < placeFrames {
			library = append(library, f.text)
		}
		// A Python project is often installed before it is tested, so that only its tests look like its own code.
		if name := pythonPackage.FindString(where); counted == 0 && name != "" && !slices.Contains(packages, name) {
			own, packages = append(own, f.text), append(packages, name)
		}
	}
	if len(own) == 0 {
		own = library
	}
	if innermostLast {
		slices.Reverse(own)
	}
	return own
}
