package report

import (
	"regexp"
	"slices"
	"strings"
)

const (
	// maxOpenCauses is how many sources can be in the middle of a cause.
	maxOpenCauses = 64
	// maxOpenBytes is where a cause that goes on and on is split.
	maxOpenBytes = 64 << 10
	// maxPlainLines is how many lines of output are taken for an error's details only because they follow it.
	maxPlainLines = 3
	// maxGap is how many other lines may come between an error and its stack.
	maxGap = 8
)

var (
	// linePrefix is what a sanitizer, a worker or a logger puts before each line of a longer text.
	linePrefix = regexp.MustCompile(`^(={9}|==\d+==|\([\w .-]+ pid=\d+[^)]*\)|` + hostAndProcess + `) ?|` +
		`^(ERROR|CRITICAL|FATAL) [\d:., -]+(\[\S+:\d+\]|\S+:\d+\]) ?`)
	// chatter is what a program says whether or not it fails.
	chatter = withKeys("INFO|DEBUG|TRACE|NOTICE|WARN|]|arning: |note: |make",
		`^(\S*[\d\]:)] +){0,4}(NCCL |UCX +)?(\[? ?(INFO|DEBUG|TRACE|NOTICE|WARN(ING)?)[\s\]:]|\[(info|debug|trace|warn(ing)?)\]|\[?[IWD]\d{3,8} \d\d:)|`+
			`^\S+:\d+: (\w+Warning|warning|note): |^\[ *\d+(%|/\d+)\] (Buil|Link|Gener|Compil)|^\S*make(\[\d+\])?: (Entering|Leaving)|^note: run with`)
	// errorAsWarning is a root cause that a worker logs at a low level, without knowing that it is one.
	errorAsWarning = withKeys("Error: |Exception: |A error: |P error: ", `(WARN|INFO|\[warn|\[info).*(\w(Error|Exception)|(CUDA|HIP) error): `)
	// tallies count the errors that are there anyway, and dumps show memory and registers.
	tallies = withKeys("SUMMARY: | generated| detected|... ", `^(ERROR|RACECHECK|LEAK) SUMMARY: \d|^SUMMARY: \w+Sanitizer: \d|^\d+ (warnings? and \d+ )?errors? (generated|detected)|^\.\.\. \d+ (more|common)`)
	dumps   = withKeys("0x", `^(=>)?0x[0-9a-f]{12}:([ \[\]]+[0-9a-f]{2}){8}|^(\w{2,6} += 0x[0-9a-f]{16} *){3}|^(r([a-d]x|[sd]i|[bsi]p|\d+|flags)|[cfg]s) +0x[0-9a-f]+$`)
	// detail is a line that goes on with the error above it, though it is not indented.
	detail = regexp.MustCompile(`^(?i:expected|actual|got|want|which is|value of|left|right|with |due to|mismatch|max|greatest|not equal|last error|\(shapes|` +
		`- |caused by|(read|write) of size|\w+\(\d+\)\.*:)`)
	// ownLine starts with its place, so that it is no part of a message above it.
	ownLine   = regexp.MustCompile(`^\S+\.\w+:\d+: `)
	traceback = regexp.MustCompile(`^Traceback \(most recent call last\)`)

	// pytest lists a function's arguments and source, marks the failing statement with > and the error with E, and then gives the place.
	pytestArgument = regexp.MustCompile(`^\w+ += `)
	pytestListing  = regexp.MustCompile(`^((async )?def \w+\(|@[a-z_]\w*[.(]|class \w+.*:$)`)
	pytestPlace    = regexp.MustCompile(`^\S+\.py:\d+:( \w+)?$`)
)

// keyedPattern spares a slow pattern the lines that hold none of its keys.
type keyedPattern struct {
	keys    []string
	pattern *regexp.Regexp
}

func withKeys(keys, pattern string) keyedPattern {
	return keyedPattern{strings.Split(keys, "|"), regexp.MustCompile(pattern)}
}

func (p keyedPattern) hasKey(line string) bool {
	return slices.ContainsFunc(p.keys, func(key string) bool { return strings.Contains(line, key) })
}

func (p keyedPattern) matches(line string) bool { return p.hasKey(line) && p.pattern.MatchString(line) }

// causeList groups lines of output into causes.
type causeList struct {
	// stated says that the lines are a failure's own text, and not just what the test printed.
	stated bool
	// ofJob says that the lines are a whole job's, outside its tests.
	ofJob bool
	causeSet
	open []*openCause
	// unused is the last line, if it is part of no cause.
	unused causeLine
	// hasError says that a line called itself an error, and quiet counts the lines since a cause began.
	hasError bool
	quiet    int
	// inChatter and inListing say what the indented lines that follow are part of. inStatement says that the listing has reached what failed.
	inChatter, inListing, inStatement bool
}

// openCause is the latest cause of one source.
type openCause struct {
	source string
	lines  []string
	bytes  int
	stack  stack
	// indent and rank are those of its first line.
	indent int
	rank   rank
	// announced says that the last line leaves the matter to the next, and inTraceback that the error is yet to come.
	announced, inTraceback bool
	// inError says that the last line was one of pytest's error.
	inError bool
	// plain counts the lines that were taken only because they followed, and gap those that were left out since the last.
	plain, gap int
}

// causeLine is a line with what its neighbours need to know.
type causeLine struct {
	source, text string
	// body is the text without its prefix and indent.
	body   string
	indent int
	rank   rank
	// isError marks a line of pytest's error.
	isError bool
}

func newCauseLine(source, text string, rank rank) causeLine {
	text = strings.TrimRight(text, " \t")
	line, rest := causeLine{source: source, text: text, rank: rank}, text
	for range 2 {
		if hasAnyPrefix(rest, "==", "(", "[", "ERROR ", "CRITICAL ", "FATAL ") {
			rest = rest[len(linePrefix.FindString(rest)):]
		}
	}
	if line.isError = rest == "E" || strings.HasPrefix(rest, "E   "); line.isError {
		rest = rest[1:]
	}
	line.indent = leading(rest, " \t")
	line.body = rest[line.indent:]
	return line
}

// leavesValuesTo tells whether a program's own error, such as "error: wrong result", has its figures on the line before.
func (line causeLine) leavesValuesTo(before causeLine) bool {
	return (line.rank == rankError || line.rank == rankVague) && before.source == line.source &&
		!strings.ContainsAny(line.body, digits) && strings.ContainsAny(before.text, digits) && !chatter.matches(before.text)
}

// read takes the next line of a source.
func (l *causeList) read(source, text string, rank rank) {
	// NCCL calls all its errors warnings.
	if rank < rankError && (strings.Contains(text, "NCCL WARN ") || strings.Contains(text, ": ") && errorAsWarning.matches(text)) {
		rank = rankError
	}
	if l.ofJob && rank == rankHint {
		rank = rankNone
	}
	before := l.unused
	l.unused, l.quiet = causeLine{}, l.quiet+1
	// A test's stack may come long after its error.
	takesStack := l.hasError && !l.ofJob
	// Nearly every line of a log ends here.
	if rank == rankNone && len(l.open) == 0 && !l.stated && !l.inListing && !hasAnyPrefix(text, ">   ", "E   ", "    def ") &&
		(!takesStack || !otherFrame.matches(strings.TrimSpace(text))) {
		l.unused.source, l.unused.text = source, text
		return
	}
	line := newCauseLine(source, text, rank)
	var open *openCause
	if i := slices.IndexFunc(l.open, func(o *openCause) bool { return o.source == source }); i >= 0 {
		open = l.open[i]
	}
	if line.isError && line.body == "" || open != nil && open.stack.continues(line) {
		return
	}
	if l.readPytest(open, line) {
		return
	}
	switch frame, isFrame := parseFrame(line, open != nil && open.stack.isGo); {
	case isFrame && open != nil && (!frame.innermostLast || open.inTraceback):
		open.stack.push(frame)
		open.gap, open.announced = 0, false
	case isFrame && (l.stated || open != nil || takesStack):
		open = l.begin(open, line)
		open.inTraceback = frame.innermostLast
		open.stack.push(frame)
	case l.ignores(open, line):
		l.skip(open)
	case open != nil && open.bytes < maxOpenBytes && l.continues(open, line):
		open.take(line)
	case l.stated || line.isError || rank > rankNone:
		open = l.begin(open, line)
		if !l.ofJob && line.leavesValuesTo(before) {
			open.take(before)
		}
		open.take(line)
	default:
		l.unused = line
		l.skip(open)
	}
}

// readPytest takes what is particular to pytest's tracebacks, and tells whether the line was.
func (l *causeList) readPytest(open *openCause, line causeLine) bool {
	isPytestPlace := open != nil && strings.Contains(line.text, ".py:") && pytestPlace.MatchString(line.text)
	switch {
	case line.isError:
		l.inListing, l.inStatement = false, false
		return false
	case strings.HasPrefix(line.text, ">   "):
		if open.dropArguments(); open == nil || !open.inTraceback {
			open = l.begin(open, line)
		}
		open.take(line)
		open.inTraceback, l.inListing, l.inStatement = true, false, true
	case open != nil && open.bytes < maxOpenBytes && (l.inStatement && line.indent > 0 || isPytestPlace):
		if inTraceback := open.inTraceback; strings.ContainsFunc(line.body, isWordRune) {
			open.take(line)
			open.inTraceback = inTraceback
		}
		l.inListing, l.inStatement = false, l.inStatement && !isPytestPlace
	case line.indent <= 4 && hasAnyPrefix(line.body, "def ", "async ", "@", "class ") && pytestListing.MatchString(line.body):
		open.dropArguments()
		l.inListing = true
	case strings.HasPrefix(line.text, "_ _ _ "), l.inListing && (line.indent > 0 || line.body == ""),
		(l.inListing || open != nil && (open.inError || open.inTraceback && open.gap > 0)) && pytestArgument.MatchString(line.text):
		l.inListing = true
	default:
		l.inListing, l.inStatement = false, false
		return false
	}
	return true
}

// ignores tells whether a line is no part of any failure.
func (l *causeList) ignores(open *openCause, line causeLine) bool {
	if !strings.ContainsFunc(line.body, isWordRune) && !strings.Contains(line.body, `"`) {
		return true
	}
	if l.inChatter = l.inChatter && line.indent > 0 && line.rank == rankNone && !ownLine.MatchString(line.body); l.inChatter {
		return true
	}
	switch {
	case tallies.matches(line.body) || dumps.matches(line.body):
		return true
	case line.isError || open != nil && open.announced && open.gap == 0:
		return false
	case l.ofJob && line.rank == rankEcho && (open == nil || !open.inTraceback):
		return !traceback.MatchString(line.body)
	}
	l.inChatter = line.indent == 0 && line.rank < rankCrash &&
		(chatter.matches(line.body) || !l.stated && strings.HasPrefix(line.body, "+ "))
	return l.inChatter
}

// continues tells whether a line belongs to the cause above it.
func (l *causeList) continues(open *openCause, line causeLine) bool {
	adjoins := open.gap == 0
	switch {
	case traceback.MatchString(line.body):
		return false
	case open.inTraceback, open.announced && adjoins:
		return true
	case line.isError:
		return open.inError
	case line.indent > open.indent && (open.gap <= 1 || l.stated):
		return true
	case line.rank >= rankCrash || line.rank == rankEcho:
		return adjoins && detail.MatchString(line.body)
	case line.rank > rankNone:
		// After a line like itself it is another failure of the same sort.
		return l.stated && pytestArgument.MatchString(line.text) ||
			open.rank >= rankCrash && (adjoins && !l.ofJob || open.gap == 1 && detail.MatchString(line.body))
	case l.stated, open.gap <= 1 && detail.MatchString(line.body), !l.ofJob && strings.HasSuffix(line.body, ":"):
		return true
	}
	open.plain++
	return adjoins && !l.ofJob && open.plain <= maxPlainLines || goroutine.MatchString(line.body)
}

// begin ends the open cause of a source, which may be nil, and opens the next.
func (l *causeList) begin(open *openCause, line causeLine) *openCause {
	if l.end(open); len(l.open) == maxOpenCauses {
		l.end(l.open[0])
	}
	// Long before its first error, a job's log is full of lines that only sound like one.
	if isError := line.rank >= rankVerdict || line.rank == rankEcho; isError && !l.hasError {
		if l.hasError = true; l.ofJob && l.quiet > burstGap {
			l.causeSet, l.open = causeSet{}, nil
		}
	}
	open, l.quiet = &openCause{source: line.source, indent: line.indent, rank: line.rank}, 0
	l.open = append(l.open, open)
	return open
}

func (l *causeList) end(open *openCause) {
	if open != nil {
		l.add(open.text())
		l.open = slices.DeleteFunc(slices.Clone(l.open), func(o *openCause) bool { return o == open })
	}
}

// skip ends the causes that nothing has been added to for a while, also where their source has fallen silent.
func (l *causeList) skip(open *openCause) {
	if open == nil && len(l.open) > 0 {
		open = l.open[0]
	}
	if open != nil {
		if open.gap++; open.gap > maxGap && !l.stated {
			l.end(open)
		}
	}
}

// list returns the causes so far.
func (l *causeList) list() []Cause {
	if len(l.open) == 0 {
		return l.causeSet.list()
	}
	all := l.clone()
	for _, open := range l.open {
		all.add(open.text())
	}
	return all.list()
}

func (o *openCause) take(line causeLine) {
	isHeader := traceback.MatchString(line.body)
	if !isHeader {
		o.lines = append(append(o.lines, o.stack.places()...), strings.Clone(line.text))
	}
	if o.inTraceback && !isHeader {
		o.indent, o.rank = line.indent, max(line.rank, rankError)
	}
	o.stack = stack{isGo: goroutine.MatchString(line.body)}
	o.bytes, o.gap = o.bytes+len(line.text), 0
	o.announced, o.inTraceback, o.inError = strings.HasSuffix(line.body, ":"), isHeader, line.isError
}

// dropArguments takes back the lines that turn out to be pytest's list of a function's arguments. The cause may be nil.
func (o *openCause) dropArguments() {
	if o == nil {
		return
	}
	for i, line := range slices.Backward(o.lines) {
		if pytestArgument.MatchString(line) {
			o.lines = o.lines[:i]
		} else if !strings.HasPrefix(line, " ") {
			return
		}
	}
}

func (o *openCause) text() string {
	return strings.Join(slices.Concat(o.lines, o.stack.places()), "\n")
}
