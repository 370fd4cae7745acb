package main

import (
	"github.com/spf13/pflag"

	"github.com/pleasetest/pleasetest/internal/agent/runner"
)

func addLimitFlags(flags *pflag.FlagSet, options *runner.Options) {
	flags.Var((*byteSize)(&options.JobLimits.Memory), "job-memory", "the most memory for one job (default: all but a reserve)")
	flags.Int64Var(&options.JobLimits.Processes, "job-processes", 0, "the most processes and threads for one job (default: all but a reserve)")
	flags.Var((*byteSize)(&options.JobDisk), "job-disk", "the most room for one job's files (default: all but the reserve)")
	flags.Var((*byteSize)(&options.DiskReserve), "disk-reserve", "the room that jobs must leave on the work directory's disk (default: 2.5% of it, at most 1GiB)")
	allowEnvironment(flags, "job-memory", "job-processes", "job-disk", "disk-reserve")
}
