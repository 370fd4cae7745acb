package dates

import (
	"slices"
	"sync"
)

// CheckedOut returns a test of whether a name in the workspace is a source, or a directory with one.
func (j *Job) CheckedOut() func(name string) bool {
	names := sync.OnceValue(func() map[string]stamp { return sourceDates(j.sources, slices.Repeat([]stamp{1}, len(j.sources))) })
	return func(name string) bool { return names()[name] != 0 }
}
