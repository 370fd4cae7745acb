package sandbox

import (
	"slices"
	"strconv"
	"strings"
)

// engineLimits are for the engines that start a container outside the runner's cgroups.
const engineLimits = ` --memory={memory} --memory-swap={memory} --pids-limit={processes} `

// LimitingEngine names the container program if it is the one to limit a job's memory, and is empty otherwise.
func (s *Sandbox) LimitingEngine() string {
	if s.container == nil || !slices.ContainsFunc(s.container.start, func(word string) bool { return strings.Contains(word, "{memory}") }) {
		return ""
	}
	return s.container.start[0]
}

// limitValue drops the word of a limit that is zero.
func limitValue(limit int64) []string {
	if limit == 0 {
		return nil
	}
	return []string{strconv.FormatInt(limit, 10)}
}
