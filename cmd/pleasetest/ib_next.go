package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cli/output"
	"github.com/pleasetest/pleasetest/internal/server/ib"
)

const maxComingIBs = 10000

func newIBNextCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "next",
		Short:   "Print the coming scheduled builds of a configuration file",
		Example: "  pleasetest ib next --config pleasetest.yaml --from 2026-03-28T12:00:00Z --count 4",
		Args:    cobra.NoArgs,
	}
	path := cmd.Flags().String("config", usualConfigFile, "the configuration `file`")
	from := cmd.Flags().String("from", "", "list the builds after this `time`, in RFC 3339 form (default: now)")
	count := cmd.Flags().Int("count", 10, "how many to list")
	asJSON := cmd.Flags().Bool("json", false, "print a line of JSON for each")
	allowEnvironment(cmd.Flags(), "config")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		after := time.Now()
		if *from != "" {
			// RFC 3339 allows a lower-case t and z, and a space for the t.
			if after, err = time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(strings.TrimSpace(*from)), " ", "T", 1)); err != nil {
				return fmt.Errorf("--from %q is not a time such as 2026-03-28T12:00:00Z or 2026-03-28T13:00:00+01:00", *from)
			}
		}
		if *count < 1 || *count > maxComingIBs {
			return fmt.Errorf("--count must be from 1 to %d", maxComingIBs)
		}
		cfg, err := config.Load(*path)
		if err != nil {
			return err
		}
		return printSlots(cmd, ib.Coming(cfg, after, *count), *asJSON)
	}
	return cmd
}

func printSlots(cmd *cobra.Command, slots []ib.Slot, asJSON bool) error {
	if len(slots) == 0 {
		cmd.PrintErrln(`No integration build has a "schedule".`)
		return nil
	}
	var rows [][]string
	for _, slot := range slots {
		if !asJSON {
			if slot.Repository != "" {
				slot.Name += " (" + slot.Repository + ")"
			}
			rows = append(rows, []string{slot.Name, slot.Time.Format(time.RFC3339), slot.Time.UTC().Format(time.RFC3339)})
			continue
		}
		slot.Time = slot.Time.UTC()
		if err := output.JSON(cmd.OutOrStdout(), slot); err != nil {
			return err
		}
	}
	if asJSON {
		return nil
	}
	return output.Table(cmd.OutOrStdout(), []string{"NAME", "IN ITS ZONE", "UTC"}, rows)
}
