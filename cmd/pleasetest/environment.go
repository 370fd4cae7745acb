package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/pleasetest/pleasetest/internal/cli/envfile"
	"github.com/pleasetest/pleasetest/internal/server/store"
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

const defaultEnvFile = "pleasetest.env"

// addEnvFileFlag is only for commands that act as the server. Others may run in an untrusted checkout, whose files
// must not configure them.
func addEnvFileFlag(flags *pflag.FlagSet) {
	flags.String("env-file", defaultEnvFile, "`file` of PLEASETEST_* settings, for what flags and variables leave out")
	allowEnvironment(flags, "env-file")
}

// fillFlagsFromEnvFile sets the flags that are still left out, if the command has such a file.
func fillFlagsFromEnvFile(flags *pflag.FlagSet) error {
	source := flags.Lookup("env-file")
	if source == nil || source.Annotations[variableAnnotation] == nil {
		return nil
	}
	path := source.Value.String()
	settings, err := envfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) && !source.Changed {
		return nil
	}
	problems := []error{err}
	// Backwards, so that the last line for a name wins.
	for _, setting := range slices.Backward(settings) {
		flag := flags.Lookup(strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(setting.Name, "PLEASETEST_"), "_", "-")))
		switch {
		case flag == nil || flag == source || !slices.Contains(flag.Annotations[variableAnnotation], setting.Name):
			problems = append(problems, fmt.Errorf("%s:%d: %s is not a setting; `pleasetest serve --help` lists them", path, setting.Line, setting.Name))
		case !flag.Changed && setting.Value != "":
			if isPath(flag.Name, setting.Value) && !filepath.IsAbs(setting.Value) {
				setting.Value = filepath.Join(filepath.Dir(path), setting.Value)
			}
			if err := flags.Set(flag.Name, setting.Value); err != nil {
				problems = append(problems, fmt.Errorf("%s:%d: %w", path, setting.Line, err))
			}
		}
	}
	return errors.Join(problems...)
}

func isPath(flag, value string) bool {
	return flag == "config" || flag == "data-dir" || strings.HasSuffix(flag, "-file") || flag == "database" && store.IsFile(value)
}
