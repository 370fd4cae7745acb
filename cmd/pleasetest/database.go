package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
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

func isMissingFile(database string) bool {
	if !store.IsFile(database) {
		return false
	}
	_, err := os.Stat(database)
	return errors.Is(err, fs.ErrNotExist)
}

func errNoDatabase(database string) error {
	return fmt.Errorf("there is no database at %s; give the server's --database", database)
}

// withStore opens a database, or creates it, for as long as use takes.
func withStore(ctx context.Context, database string, use func(*store.Store) error) error {
	s, err := store.Open(ctx, database, store.Options{})
	if err != nil {
		return err
	}
	return errors.Join(use(s), s.Close())
}
