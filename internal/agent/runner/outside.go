package runner

import (
	"path"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
)

// maxCheckedLinks bounds the lines that checkLinks can add to a log.
const maxCheckedLinks = 100

// linkCheck tells of each link in its arguments that leads nowhere. In the place of a Python environment's
// interpreter it puts a program that fails, or the shell would go on along PATH and run another.
const linkCheck = `cd "$PLEASETEST_WORKSPACE"; for link; do if [ -L "$link" ] && [ ! -e "$link" ]; then ` +
	`printf 'Missing from the artifacts: the link %s leads to %s, which this job does not have\n' "${link#./}" "$(readlink "$link")"; ` +
	`case $link in */bin/python*) if [ -f "${link%/bin/*}/pyvenv.cfg" ]; then rm "$link"; ` +
	`printf '#!/bin/sh\necho "$0: error: this environment was made for a Python that this job does not have" >&2; exit 127\n' >"$link"; ` +
	`chmod +x "$link"; fi;; esac; fi; done`

// checkLinks returns what goes before a script whose inputs have absolute links, since only the job can tell where
// those lead. It shares the script's first line, so that the lines keep their numbers.
func checkLinks(names []string) string {
	if len(names) == 0 {
		return ""
	}
	var interpreters, others []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if strings.HasPrefix(path.Base(name), "python") {
			interpreters = append(interpreters, "./"+name)
		} else {
			others = append(others, "./"+name)
		}
	}
	checked := slices.Concat(interpreters, others)
	return "(set -- " + sandbox.Quote(checked[:min(len(checked), maxCheckedLinks)]...) + "; " + linkCheck + "); "
}
