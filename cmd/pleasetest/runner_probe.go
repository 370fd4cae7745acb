package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/agent/gpu"
)

func newRunnerProbeCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "probe",
		Short: "Show the GPUs that a runner on this machine would offer",
		Long: "Show the GPUs that a runner on this machine would offer, what is wrong with them, and their environment.\n\n" +
			"Problems are part of the answer: the exit code is 0 with them, and with no GPU at all.",
		Example: "  pleasetest runner probe --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report := gpu.Probe(cmd.Context(), gpu.Options{})
			if !asJSON {
				return printProbe(cmd.OutOrStdout(), report)
			}
			encoder := json.NewEncoder(cmd.OutOrStdout())
			encoder.SetIndent("", "  ")
			return encoder.Encode(report)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printProbe(out io.Writer, report gpu.Report) error {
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
	fmt.Fprintln(table)
	for _, fact := range slices.Sorted(maps.Keys(report.Environment)) {
		fmt.Fprintf(table, "%s\t%s\n", fact, report.Environment[fact])
	}
	return table.Flush()
}
