#!/bin/sh
# Prints the figures of docs/developing/performance.md, on Linux. With PLEASETEST_TEST_POSTGRES
# set, the benchmarks also run on PostgreSQL.
set -u
cd "$(dirname "$0")/../../.." || exit
output=$(mktemp) || exit
trap 'rm -f "$output"' EXIT
status=0

show() {
	if go test -count 1 "$@" >"$output" 2>&1; then
		grep -E '^Benchmark|_test\.go:' "$output" | tr -s ' \t' ' '
	else
		status=1
		tail -n 40 "$output"
	fi
}

bench() { show ./internal/test/speed -run '^$' -bench "$1" -benchtime "$2"; }

echo "$(nproc) cores of$(grep -m 1 'model name' /proc/cpuinfo | cut -d : -f 2), load $(cut -d ' ' -f 1 /proc/loadavg), $(go version)"
show ./internal/sim/replay ./internal/server/thread/... -v -run 'TestRequestsForARealThread|TestReadsDoNotGrowWithTheThread|TestIdleSweepCostsQuota'
bench Events 10x
bench FirstJob 200x
bench Intake 5x
bench Scale 50x
bench Unsigned 1x
bench Idle 3x
exit $status
