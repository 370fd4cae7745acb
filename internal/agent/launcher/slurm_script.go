package launcher

import (
	"fmt"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
)

// passOnSignals is needed as proctrack/cgroup gives SIGTERM to the batch shell alone. The runner has a process group
// of its own, so that it is reached inside a wrapper too.
const passOnSignals = `runner= stopping=
stop() { stopping=1; [[ -z $runner ]] || kill -TERM -- "-$runner" 2>/dev/null || true; }
trap stop TERM INT`

// readKillWait tells the runner how long it has after SIGTERM. The default is Slurm's.
const readKillWait = `kill_wait=30
[[ ! $(scontrol show config) =~ KillWait\ *=\ *([0-9]+) ]] || kill_wait=${BASH_REMATCH[1]}
export ` + killWaitVariable + `=${kill_wait}s`

// awaitRunner outlasts the runner, since Slurm kills what the batch shell leaves. A signal ends a wait, and can end a
// wrapper before the runner inside it.
const awaitRunner = `runner=$!
set +m
[[ -z $stopping ]] || stop
while status=0; wait "$runner" || status=$?; kill -0 "$runner" 2>/dev/null; do :; done
while [[ -n $stopping ]] && kill -0 -- "-$runner" 2>/dev/null; do sleep 0.1 || true; done
exit "$status"
`

// batchScript holds the token, so it reaches sbatch on its standard input.
func batchScript(o runnerSpec) string {
	settings := o.pool.slurm
	parent := `"${TMPDIR:-/tmp}"`
	if settings.workDir != "" {
		parent = sandbox.Quote(settings.workDir)
	}
	lines := []string{
		"#!/usr/bin/env bash",
		"set -e",
		settings.setup,
		// A trace would put the token in the log.
		"set +xv",
		"work=$(mktemp -d " + parent + "/pleasetest.XXXXXXXX)",
		// The runner can end by itself just before scancel's signal, which must not stop rm.
		`trap 'trap "" TERM INT; chmod -R u+rwX "$work" || true; rm -rf "$work"' EXIT`,
		passOnSignals,
		readKillWait,
		fmt.Sprintf("left=$((%d - SECONDS))", o.time/time.Second),
		// A site's rules or an admin may have cut the time that was asked for.
		`end=$(SLURM_TIME_FORMAT=%s squeue --noheader --all --jobs="$SLURM_JOB_ID" --format=%e) || true`,
		`if [[ $end =~ ^[0-9]+$ ]]; then granted=$((end - $(date +%s))); left=$((granted < left ? granted : left)); fi`,
		fmt.Sprintf("left=$((left - %d))", o.reserve/time.Second),
		`((left > 0)) || { echo "the allocation has too little time left for a job" >&2; exit 1; }`,
		`flags=("--work-dir=$work" "--time-left=${left}s")`,
	}
	if o.pool.flavour == "" {
		lines = append(lines, "export "+strings.Join(cardVariables, "= ")+"=")
	}
	if settings.srun {
		lines = append(lines, `for name in "${!SLURM_@}"; do [[ $name == SLURM_JWT ]] || flags+=("--pass-env=$name"); done`)
	}
	command := tokenVariable + "=" + sandbox.Quote(o.ticket.Token) + " " + sandbox.Quote(o.pool.program)
	command += " " + sandbox.Quote(o.arguments...)
	return strings.Join(append(lines, `[[ -z $stopping ]] || exit 143`, "set -m", command+` "${flags[@]}" &`, awaitRunner), "\n")
}
