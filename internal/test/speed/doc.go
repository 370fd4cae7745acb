// Package speed holds the benchmarks behind docs/developing/performance.md. They measure a
// real `pleasetest serve` from outside, so the stand-in for GitHub, the runners and
// the load are no part of its CPU time or memory. figures.sh runs them all.
package speed
