package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/pleasetest/pleasetest/internal/cli/envfile"
)

const variableAnnotation = "variable"

// allowEnvironment lets each named flag be given as PLEASETEST_<FLAG> too.
func allowEnvironment(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flag := flags.Lookup(name)
		variable := envfile.Variable(name)
		flag.Usage += " [$" + variable + "]"
		if flag.Annotations == nil {
			flag.Annotations = map[string][]string{}
		}
		flag.Annotations[variableAnnotation] = []string{variable}
	}
}

// fillFlagsFromEnvironment sets the flags that the command line left out.
func fillFlagsFromEnvironment(flags *pflag.FlagSet) error {
	var problems []error
	flags.VisitAll(func(flag *pflag.Flag) {
		for _, variable := range flag.Annotations[variableAnnotation] {
			value := os.Getenv(variable)
			if flag.Changed || value == "" {
				continue
			}
			if err := flags.Set(flag.Name, value); err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", variable, err))
			}
		}
	})
	return errors.Join(append(problems, fillFlagsFromEnvFile(flags))...)
}
