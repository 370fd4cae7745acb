package output

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/gpu"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

func runnerRow(runner queue.Runner) []string {
	state, problems := "live", slices.Clone(runner.Problems)
	if runner.DiskFull {
		state = "disk full"
	}
	if runner.Drained {
		state, problems = "drained", append(problems, "drained: "+runner.DrainReason)
	}
	switch {
	case runner.Stopping:
		state = "stopping"
	case runner.LastSeen.IsZero():
		state = "gone"
	case !runner.Live:
		state = "gone since " + runner.LastSeen.Local().Format(time.DateTime)
	}
	counts := map[string]int{}
	for _, card := range runner.Cards {
		counts[card.Flavour]++
		if card.Problem != "" && card.Problem != queue.ProblemDrained {
			problems = append(problems, card.ID+": "+card.Problem)
		}
	}
	for _, d := range runner.DrainedCards {
		problem := "card " + d.Cards[0] + " is drained: " + d.Reason
		if d.Evidence != 0 {
			problem += fmt.Sprintf(" (see run %d)", d.Evidence)
		}
		problems = append(problems, problem)
	}
	var cards, jobs []string
	for _, flavour := range slices.Sorted(maps.Keys(counts)) {
		cards = append(cards, fmt.Sprintf("%d %s", counts[flavour], flavour))
	}
	if runner.Simulated {
		cards = append(cards, "simulated")
	}
	for _, job := range runner.Jobs {
		jobs = append(jobs, fmt.Sprintf("%d (%s)", job.Job, job.Label()))
	}
	return []string{runner.Name, state, strings.Join(cards, ", "), strings.Join(runner.Tags, ","), strings.Join(jobs, ", "), strings.Join(problems, "; ")}
}

// Probe prints a machine's cards and their environment.
func Probe(out io.Writer, report gpu.Report) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if len(report.GPUs) == 0 {
		fmt.Fprintln(table, "No GPU to offer.")
	} else {
		fmt.Fprintln(table, "FLAVOUR\tARCHITECTURE\tMEMORY\tSTATE\tID\tNAME")
	}
	for _, card := range report.GPUs {
		memory, state := "unknown", "fit"
		if card.MemoryMiB > 0 {
			memory = fmt.Sprintf("%d MiB", card.MemoryMiB)
		}
		if card.Problem != "" {
			state = "unfit"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", card.Flavour, cmp.Or(card.Architecture, "unknown"), memory, state, card.ID, card.Name)
	}
	for _, problem := range report.Problems {
		fmt.Fprintln(table, "Problem:", problem)
	}
	if report.Slow != "" {
		fmt.Fprintln(table, "Note:", report.Slow)
	}
	fmt.Fprintln(table)
	for _, fact := range slices.Sorted(maps.Keys(report.Environment)) {
		fmt.Fprintf(table, "%s\t%s\n", fact, report.Environment[fact])
	}
	return table.Flush()
}

// Tokens prints the tokens, without their secrets.
func Tokens(out io.Writer, tokens []queue.Token) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tROLE\tREPOSITORIES\tTAGS\tUNTRUSTED\tCREATED\tREVOKED")
	for _, token := range tokens {
		untrusted, revoked := "no", "no"
		if token.Untrusted {
			untrusted = "yes"
		}
		if token.Unconfirmed {
			revoked = "unconfirmed"
		}
		if !token.RevokedAt.IsZero() {
			revoked = token.RevokedAt.Format(time.RFC3339)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", token.Name, token.Role,
			cmp.Or(strings.Join(token.Repositories, ","), "any"), cmp.Or(strings.Join(token.Tags, ","), "any"),
			untrusted, token.CreatedAt.Format(time.RFC3339), revoked)
	}
	return table.Flush()
}

// Flavours prints the flavours with their usable cards and pauses.
func Flavours(out io.Writer, flavours []api.Flavour) error {
	var rows [][]string
	for _, flavour := range flavours {
		paused := ""
		if flavour.Pause != nil {
			paused = flavour.Pause.Reason + " (" + flavour.Pause.By + ")"
		}
		rows = append(rows, []string{flavour.Name, flavour.Arch, strconv.Itoa(flavour.Cards), paused})
	}
	return Table(out, []string{"FLAVOUR", "ARCH", "CARDS", "PAUSED"}, rows)
}

// Runners prints the runners with their cards, jobs and problems.
func Runners(out io.Writer, runners []queue.Runner) error {
	rows := lists.Map(runners, runnerRow)
	return Table(out, []string{"NAME", "STATE", "CARDS", "TAGS", "JOBS", "PROBLEMS"}, rows)
}
