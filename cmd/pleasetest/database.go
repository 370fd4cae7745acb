package main

import "github.com/spf13/pflag"

// addDatabaseFlag adds --database, the same on every command that takes it.
func addDatabaseFlag(flags *pflag.FlagSet, location *string) {
	flags.StringVar(location, "database", "pleasetest.db", "path of the SQLite file, or a postgres:// URL")
	allowEnvironment(flags, "database")
}
