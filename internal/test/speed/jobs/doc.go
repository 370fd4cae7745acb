// Package jobs times what a runner does before and after a script, beside git, tar and zstd doing the same.
// The queue and the runners are the real ones, in the benchmark's own process, so that `go test -c` gives
// a program that needs nothing but those three tools.
package jobs
