package main

import (
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

const defaultDataDir = "pleasetest-data"

// addDatabaseFlag adds --database, the same on every command that takes it.
func addDatabaseFlag(flags *pflag.FlagSet, location *string) {
	flags.StringVar(location, "database", "pleasetest.db", "path of the SQLite file, or a postgres:// URL")
	allowEnvironment(flags, "database")
}

func addDataDirFlag(flags *pflag.FlagSet, dir *string) {
	flags.StringVar(dir, "data-dir", "", "`directory` of logs and artifacts (default: "+defaultDataDir+", beside a SQLite file)")
	allowEnvironment(flags, "data-dir")
}

func dataDirFor(given, database string) string {
	switch {
	case given != "":
		return given
	case store.IsFile(database):
		return filepath.Join(filepath.Dir(database), defaultDataDir)
	}
	return defaultDataDir
}
