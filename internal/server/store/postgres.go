package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"hash/fnv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	postgresConnections = 16
	connectTimeout      = 10 * time.Second
	deadlockRetries     = 8
	deadlockDetected    = "40P01"
)

// postgresEngine leaves the caching of prepared statements to pgx.
type postgresEngine struct {
	db       *sql.DB
	listener *listener
}

// parsePostgres does not pass on the parser's error, which quotes the URL. An
// "@" in the wrong part means that a piece of the password has ended up there.
func parsePostgres(location string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(location)
	if err != nil || strings.Contains(config.Host+config.Database, "@") {
		return nil, errors.New("the database URL is not valid: write postgres://user:password@host:port/name, " +
			"percent-encode special characters in the password, and check its options and the files that they name")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	return config, nil
}

func openPostgres(ctx context.Context, location string, options Options, topics *topics) (*postgresEngine, error) {
	config, err := parsePostgres(location)
	if err != nil {
		return nil, err
	}
	if options.Volatile {
		config.RuntimeParams["synchronous_commit"] = "off"
	}
	// A replica that freezes inside a transaction must not keep its locks.
	if _, set := config.RuntimeParams["idle_in_transaction_session_timeout"]; !set {
		config.RuntimeParams["idle_in_transaction_session_timeout"] = "60s"
	}
	db := stdlib.OpenDB(*config)
	db.SetMaxOpenConns(postgresConnections)
	db.SetMaxIdleConns(postgresConnections)
	db.SetConnMaxIdleTime(5 * time.Minute)
	listener, err := preparePostgres(ctx, db, config, topics)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("database %q on %s: %w", config.Database, config.Host, err), db.Close())
	}
	return &postgresEngine{db: db, listener: listener}, nil
}

// preparePostgres migrates, one replica at a time, and starts to listen.
func preparePostgres(ctx context.Context, db *sql.DB, config *pgx.ConnConfig, topics *topics) (_ *listener, err error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = conn.Close(ctx)
		}
	}()
	var schema sql.NullString
	if err := conn.QueryRow(ctx, `SELECT current_schema()`).Scan(&schema); err != nil {
		return nil, err
	}
	if !schema.Valid {
		return nil, errors.New("no schema of its search_path exists")
	}
	// Locks and channels belong to the whole database, so theirs name the schema.
	hash := fnv.New64a()
	hash.Write([]byte("pleasetest " + schema.String))
	key := int64(hash.Sum64() >> 1)
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock($1)`, key); err != nil {
		return nil, err
	}
	if err := migrate(ctx, db, postgresDialect); err != nil {
		return nil, err
	}
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_unlock($1)`, key); err != nil {
		return nil, err
	}
	l := &listener{config: config, channel: fmt.Sprintf("pleasetest_%x", key), sender: rand.Text(), topics: topics}
	return l, l.start(ctx, conn)
}

// write is always durable: workers outlive a crash of PostgreSQL, and a forgotten claim would be given twice.
func (e *postgresEngine) write(ctx context.Context, _ bool, work func(executor) error) error {
	for retry := 0; ; retry++ {
		err := e.transact(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted}, work)
		refusal, refused := errors.AsType[*pgconn.PgError](err)
		if retry == deadlockRetries || !refused || refusal.Code != deadlockDetected {
			return err
		}
	}
}

func (e *postgresEngine) read(ctx context.Context, work func(executor) error) error {
	return e.transact(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}, work)
}

func (e *postgresEngine) transact(ctx context.Context, options *sql.TxOptions, work func(executor) error) error {
	tx, err := e.db.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // After the commit it does nothing.
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func (e *postgresEngine) announce(tx *Tx) error {
	if len(tx.topics) == 0 {
		return nil
	}
	return tx.do(`SELECT pg_notify($1, $2 || ' ' || topic) FROM unnest($3::text[]) AS topic`,
		e.listener.channel, e.listener.sender, tx.topics)
}

func (e *postgresEngine) close() error {
	e.listener.stop()
	return e.db.Close()
}
