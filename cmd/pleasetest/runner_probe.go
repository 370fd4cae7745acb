package main

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/agent/gpu"
	"github.com/pleasetest/pleasetest/internal/cli/output"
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
				return output.Probe(cmd.OutOrStdout(), report)
			}
			encoder := json.NewEncoder(cmd.OutOrStdout())
			encoder.SetIndent("", "  ")
			return encoder.Encode(report)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
