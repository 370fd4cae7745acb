package main

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/pleasetest/pleasetest/internal/cli/envfile"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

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
