package main

import (
	"github.com/spf13/pflag"

	"github.com/pleasetest/pleasetest/internal/agent/runner"
)

func addLimitFlags(flags *pflag.FlagSet, options *runner.Options) {
	flags.Var((*byteSize)(&options.DiskReserve), "disk-reserve", "the room that jobs must leave on the work directory's disk (default: 2.5% of it, at most 1GiB)")
	allowEnvironment(flags, "disk-reserve")
}
