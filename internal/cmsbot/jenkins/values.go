package jenkins

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
)

var (
	parameterName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// shellSyntax is all but what stays a word under eval. A "#" inside a word starts no comment.
	shellSyntax = regexp.MustCompile(`[^\w.,:/+=@# -]|(^| )#`)
	// neverSafe is refused whatever a pattern allows. A .properties reader takes "\" for an
	// escape or a joined line and the file for Latin-1, Jenkins expands "$", and the rest start a command.
	neverSafe = regexp.MustCompile("[^ -~]|[\\\\$`;]")
)

// checkPlain checks the values that no configured pattern covers.
func checkPlain(parameters map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if found := shellSyntax.FindString(parameters[name]); found != "" {
			return unsafeValue(name, found)
		}
	}
	return nil
}

// checkVariables checks what comments have set, none of which may replace one of own.
func checkVariables(variables, own map[string]string, policy *config.Repository) error {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		value := variables[name]
		if _, taken := own[name]; taken || !parameterName.MatchString(name) {
			return fmt.Errorf("a request cannot set the Jenkins parameter %.60q", name)
		}
		if found := neverSafe.FindString(value); found != "" {
			return unsafeValue(name, found)
		}
		if found := shellSyntax.FindString(value); found != "" && !configuredToTake(policy, name, value) {
			return unsafeValue(name, found)
		}
		if leavesQuoteOpen(value) {
			return fmt.Errorf("%s leaves a quote open, and the Jenkins jobs pass it to a shell", name)
		}
	}
	return nil
}

func unsafeValue(name, found string) error {
	return fmt.Errorf("%s holds %+q, which is not safe to give to the Jenkins jobs", name, strings.TrimPrefix(found, " "))
}

func configuredToTake(policy *config.Repository, variable, value string) bool {
	for _, key := range policy.ParameterKeys() {
		if parameter, sets := policy.Parameter(key); sets == variable {
			_, err := parameter.Value(value)
			return err == nil
		}
	}
	return false
}

// leavesQuoteOpen finds a value that would turn the quoting of those after it inside out.
func leavesQuoteOpen(value string) bool {
	var open rune
	for _, r := range value {
		if r == open {
			open = 0
		} else if open == 0 && (r == '\'' || r == '"') {
			open = r
		}
	}
	return open != 0
}
