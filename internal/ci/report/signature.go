package report

import (
	"path"
	"regexp"
	"strings"
)

// noCause is a line made only of words that say that something failed, with an exit code or a signal.
var noCause = regexp.MustCompile(`(?i)^(not ok\b.*|([\W\d]|\b(the|a|an|tests?|subtests?|case|process|subprocess|child|command|script|job|program|` +
	`fail|failed|failure|error|errored|exception|unknown|exit|exited|exitcode|return|returned|rc|code|status|value|non|zero|nonzero|with|by|on|was|has|` +
	`completed|finished|terminated|killed|aborted|signal|sig[a-z]{3,4}|segfault|segmentation|fault|core|dumped|null|none)\b)*)$`)

func saysNothing(headline string) bool { return noCause.MatchString(headline) }

const (
	months     = `(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)`
	sourceFile = `\.(c|cc|cpp|cxx|C|cu|cuh|hip|h|hh|hpp|icc|inl|f|f90|F90|go|py|rs|java|js|ts|sh|pl|t|cmake)`
)

var (
	// bracketedHost is [host:pid] as Open MPI and UCX write it, which [file.cc:88] is not.
	bracketedHost = regexp.MustCompile(`\[[\w.-]+(: ?\d+)+\]`)
	sourceLine    = regexp.MustCompile(sourceFile + `:`)
	absolutePath  = regexp.MustCompile("(^|[\\s'\"`‘(\\[=,:])/[\\w.+@~%=-]+(/+[\\w.+@~%=-]+)+")
	temporary     = regexp.MustCompile(`/(tmp|temp|scratch|shm|var/folders)/`)
	lastingName   = regexp.MustCompile(sourceFile + `$`)
	// echoes are the headlines of a tool that knows only an exit code or a signal.
	echoes = regexp.MustCompile(`^\S+ line \d+: <pid> |^srun: error: \S+ tasks? \S+ (Exited|Killed|Aborted|Segm)`)
)

// changing is what differs between two runs of one failure, in the order of replacement.
var changing = []struct {
	pattern *regexp.Regexp
	with    string
}{
	{regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`), "<uuid>"},
	{regexp.MustCompile(`\b[0-9a-fA-F]{4,8}:[0-9a-fA-F]{2}:[0-9a-fA-F]{2}\.\d\b`), "<address>"},
	{regexp.MustCompile(`\d{4}[-/]\d\d[-/]\d\d([T _]\d\d:\d\d(:\d\d([.,]\d+)?)?(Z| ?[+-]\d\d:?\d\d)?|-\d{4})?`), "<time>"},
	{regexp.MustCompile(`\b((Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?(` + months + ` +\d\d?|\d\d?[- ]` + months + `[- ]\d{4}) \d\d:\d\d:\d\d( [A-Z]{3,4}\b)?( \d{4})?`), "<time>"},
	{regexp.MustCompile(`\b([IWEF])\d{4,8} \d\d:\d\d:\d\d\.\d+ +\d+`), "$1 <time>"},
	{regexp.MustCompile(`(^|[^\w:])(\d\d?:\d\d:\d\d([.,]\d+)?|\d{9,}\.\d+)\b`), "$1<time>"},
	{regexp.MustCompile(`\[ *\d+\.\d{3,}\]`), "[<time>]"},
	{regexp.MustCompile(`(^|[^\w.])(\d+(\.\d+)?(h|m))*\d+(\.\d+)? ?(ns|us|µs|ms|s|secs?|(milli)?seconds?|mins?|minutes?)\b`), "$1<duration>"},
	{regexp.MustCompile(`\b0x(0000)?[1-9a-fA-F][0-9a-fA-F]{8,11}\b|@[0-9a-f]{6,}\b`), "<address>"},
	{regexp.MustCompile(`(?i)\b(at|addr|address|pc|bp|sp|ptr|pointer)([ =:]+)0x[0-9a-f]+`), "$1$2<address>"},
	{regexp.MustCompile(`(\b\d{1,3}(\.\d{1,3}){3}\b|\blocalhost\b|\[[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*\])(:\d+|<\d+>)?`), "<host>"},
	{regexp.MustCompile(`(^|\s)[\w-]+(\.[\w-]{4,})*:\d+:\d+ \[\d+\]`), "$1<host>"},
	{regexp.MustCompile(`(?i)\b[a-z][\w-]*(\.[\w-]+)*\.(com|org|net|edu|gov|ch|de|fr|uk|local|internal|cluster)\b(:\d+)?`), "<host>"},
	{regexp.MustCompile(`(?i)\b(on (?:host|node)|host(?:name)?[=:]|running at|srun: error:) ?[\w.-]+`), "$1 <host>"},
	{regexp.MustCompile(`(?i)\b(host|on) [a-z][a-z-]*\d[\w-]*:\d+|\bhost [a-z][a-z-]*\d[\w-]*`), "on <host>"},
	{regexp.MustCompile(`(?i)\b[a-z-]*(node|host|worker|runner)-?\d+[\w-]*(:\d+)*([^\w.]|\.?$)`), "<host>$3"},
	{regexp.MustCompile(`==\d+==`), "==<pid>=="},
	{regexp.MustCompile(`(?i)\b(pid|tid|process|thread|goroutine|rank|task|job|jobid|stepid|port)([ =:#]+T?)\d+(\.\d+)?\b`), "$1 <pid>"},
	{regexp.MustCompile(`(line \d+:) +\d+ ([A-Z])`), "$1 <pid> $2"},
	// Where ctest's line only names a test, its place in the run is no part of the failure.
	{regexp.MustCompile(`^(\d+/\d+ +)?Test +#\d+: (.+?) \.*`), "Test $2 "},
}

// Signature is a headline without what changes from one run to the next: hosts, process ids,
// addresses, times, directories and temporary files. Error names, codes and source lines stay.
// It is empty for a headline that can excuse nothing, such as a bare exit code or signal.
func Signature(headline string) string {
	text, _ := withoutPrefixes(asHeadline(headline))
	text = strings.Join(strings.Fields(text), " ")
	if point, ok := parseTAPPoint(text); ok && point.status == Failed {
		if point.description == "" {
			return ""
		}
		return "not ok " + point.description
	}
	if set, _ := candidates(text); rankBy(set, text, rankNone) == rankEcho {
		return ""
	}
	text = absolutePath.ReplaceAllStringFunc(text, withoutDirectories)
	text = bracketedHost.ReplaceAllStringFunc(text, func(match string) string {
		if sourceLine.MatchString(match) {
			return match
		}
		return "[<host>]"
	})
	for _, c := range changing {
		text = c.pattern.ReplaceAllString(text, c.with)
	}
	if echoes.MatchString(text) || saysNothing(placeholders.ReplaceAllString(text, "")) {
		return ""
	}
	return strings.Join(strings.Fields(text), " ")
}

var placeholders = regexp.MustCompile(`(\b(after|in|at|pid|PID) )?<(uuid|address|time|duration|host|pid|tmp)>`)

// withoutDirectories keeps only a file's name, since each job has a directory of its own.
// In a temporary directory the name is random too, unless it is that of a source file or lies deeper.
func withoutDirectories(match string) string {
	start := strings.IndexByte(match, '/')
	before, name := match[:start], path.Base(match[start:])
	if at := temporary.FindStringIndex(match); at != nil && !lastingName.MatchString(name) {
		deeper := strings.Contains(match[at[1]:], "/")
		if !deeper || strings.Contains(name, "tmp") || !strings.Contains(name, ".") && strings.ContainsAny(name, digits) {
			name = "<tmp>"
		}
	}
	return before + name
}
