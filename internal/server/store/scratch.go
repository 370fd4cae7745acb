package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Scratch makes an empty database of the same kind as location, and leaves
// what is there alone: a temporary file, or a new schema on PostgreSQL.
// Call drop after closing the stores that use it.
func Scratch(ctx context.Context, location string) (scratchLocation string, drop func(), err error) {
	location = strings.TrimSpace(location)
	postgres, err := isPostgres(location)
	if err != nil {
		return "", nil, err
	}
	if postgres {
		return scratchSchema(ctx, location)
	}
	directory, err := os.MkdirTemp("", "pleasetest-scratch-")
	if err != nil {
		return "", nil, err
	}
	return filepath.Join(directory, "pleasetest.db"), func() { _ = os.RemoveAll(directory) }, nil
}

func scratchSchema(ctx context.Context, location string) (string, func(), error) {
	config, err := parsePostgres(location)
	if err != nil {
		return "", nil, err
	}
	schema := "pleasetest_scratch_" + strings.ToLower(rand.Text())
	scratch := withSearchPath(location, schema)
	if parsed, err := parsePostgres(scratch); err != nil || parsed.RuntimeParams["search_path"] != schema {
		return "", nil, fmt.Errorf("database %q on %s: its URL cannot take a search_path option", config.Database, config.Host)
	}
	config.RuntimeParams["synchronous_commit"] = "off"
	if err := execAlone(ctx, config, "CREATE SCHEMA "+schema); err != nil {
		return "", nil, fmt.Errorf("database %q on %s: making a scratch schema: %w", config.Database, config.Host, err)
	}
	drop := func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), connectTimeout)
		defer cancel()
		_ = execAlone(ctx, config, "DROP SCHEMA "+schema+" CASCADE")
	}
	return scratch, drop, nil
}

func withSearchPath(location, schema string) string {
	address, query, _ := strings.Cut(location, "?")
	options := []string{"search_path=" + schema}
	for option := range strings.SplitSeq(query, "&") {
		if option != "" && !strings.HasPrefix(option, "search_path=") {
			options = append(options, option)
		}
	}
	return address + "?" + strings.Join(options, "&")
}

func execAlone(ctx context.Context, config *pgx.ConnConfig, statement string) error {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}
