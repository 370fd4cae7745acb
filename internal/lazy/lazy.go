// Package lazy puts off what a process may never need.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles an expression at its first use. One with a counted repeat, such as {0,99}, holds up to
// hundreds of kilobytes, which a server should not pay for the patterns of every other command.
func Regexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
