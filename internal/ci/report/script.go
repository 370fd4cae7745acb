package report

import (
	"regexp"
	"slices"
	"strings"
)

// retries is what a script's text says of repeated runs. A log that names no passing
// test cannot tell a retry from a run of other tests, and the script can.
type retries struct {
	// any says that the script repeats a command that has failed, and overlooks no other failure.
	any bool
	// ofFailures says that it may repeat only the tests that failed.
	ofFailures bool
}

var (
	shellComment = regexp.MustCompile(`(?m)(?:^|\s)#.*`)
	shellWrap    = regexp.MustCompile(`\\\n|(\|\||&&)\s*\n`)
	commandEnd   = regexp.MustCompile(`;|&&|[()]|(?:^|\s)(?:[{}]|do|then)\s`)
	lastFailed   = regexp.MustCompile(`\s--(?:lf|last-failed)\b`)
	// retryFlag changes what a second try prints, or leaves out only tests that have passed.
	retryFlag = regexp.MustCompile(`^(?:--lf|--last-failed|-q+|-v+|--verbose|-count=1)$`)
	// keepsFailure is what may follow || without hiding a failure.
	keepsFailure = regexp.MustCompile(`^(?:sleep .*|false|(?:exit|return)(?: [^0].*)?)$`)
	// untilPass is a command that a loop repeats until it passes.
	untilPass    = regexp.MustCompile(`(?m)([^;\n]+)&&\s*(?:break|return|exit 0)\b|\b(?:until|while !)\s([^;\n]+)|\bif\s([^;\n]+)[;\s]+then\s+break\b`)
	loopVariable = regexp.MustCompile(`\bfor (\w+) in\b`)
)

// ForScript returns a reader for the log of a script.
func (r *Reader) ForScript(script string) *Reader {
	reader := *r
	reader.retries = retriesOf(script)
	return &reader
}

func retriesOf(script string) retries {
	script = shellWrap.ReplaceAllString(shellComment.ReplaceAllString(script, ""), "$1 ")
	if strings.Contains(script, "set +e") || strings.Contains(script, "set +o") {
		return retries{}
	}
	found := loopsUntilPass(script)
	for line := range strings.Lines(script) {
		tries := strings.Split(line, "||")
		first := commandsOf(tries[0])
		for _, try := range tries[1:] {
			if !hasAnyPrefix(strings.TrimSpace(try), "{", "(") {
				try, _, _ = strings.Cut(try, ";")
			}
			switch next := commandsOf(try); {
			case len(first) > 0 && slices.Contains(next, first[len(first)-1]):
				found = true
			case !slices.ContainsFunc(next, keepsFailure.MatchString):
				return retries{}
			}
		}
	}
	return retries{any: found, ofFailures: found && lastFailed.MatchString(script)}
}

// loopsUntilPass leaves out a command that holds a loop's variable, as that is another in each round.
func loopsUntilPass(script string) bool {
	variables := loopVariable.FindAllStringSubmatch(script, -1)
	return slices.ContainsFunc(untilPass.FindAllString(script, -1), func(command string) bool {
		return !slices.ContainsFunc(variables, func(v []string) bool {
			return strings.Contains(command, "$"+v[1]) || strings.Contains(command, "${"+v[1])
		})
	})
}

func commandsOf(text string) (commands []string) {
	for _, command := range commandEnd.Split(text, -1) {
		if words := slices.DeleteFunc(strings.Fields(command), retryFlag.MatchString); len(words) > 0 {
			commands = append(commands, strings.Join(words, " "))
		}
	}
	return commands
}
