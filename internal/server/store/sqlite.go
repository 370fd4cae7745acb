package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"sync/atomic"

	"golang.org/x/sys/unix"
	_ "modernc.org/sqlite" // the driver
)

const sqliteReaders = 4

var errClosed = errors.New("the database is closed")

// sqliteEngine has one writing connection and a few reading ones.
type sqliteEngine struct {
	db     *sql.DB
	writer *groupWriter
	// readers holds the idle readers; nil stands for one not yet connected.
	readers chan *sqliteConn
	closed  atomic.Bool
}

func openSQLite(ctx context.Context, path string, options Options) (*sqliteEngine, error) {
	db, err := prepareSQLite(ctx, path, options)
	if err != nil {
		return nil, fmt.Errorf("database %s: %w", path, err)
	}
	conn, err := connectSQLite(ctx, db)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("database %s: %w", path, err), db.Close())
	}
	writer := &groupWriter{lock: make(chan struct{}, 1), conn: conn, syncs: !options.Volatile}
	e := &sqliteEngine{db: db, writer: writer, readers: make(chan *sqliteConn, sqliteReaders)}
	for range sqliteReaders {
		e.readers <- nil
	}
	return e, nil
}

// prepareSQLite creates and migrates the file, one process at a time.
func prepareSQLite(ctx context.Context, path string, options Options) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// The lock is on the directory: closing any descriptor of the file itself
	// would drop SQLite's own locks. Where directories cannot be locked, the
	// loser of a race fails cleanly, as each migration is a transaction.
	directory, err := os.Open(filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("its directory cannot be opened: %w", err)
	}
	defer directory.Close()
	for errors.Is(unix.Flock(int(directory.Fd()), unix.LOCK_EX), unix.EINTR) {
		continue
	}
	if err := createPrivate(path); err != nil {
		return nil, err
	}
	synchronous := "synchronous(FULL)"
	if options.Volatile {
		synchronous = "synchronous(OFF)"
	}
	settings := url.Values{
		"_pragma": {"busy_timeout(10000)", synchronous, "foreign_keys(ON)", "temp_store(MEMORY)", "journal_size_limit(67108864)"},
		"_txlock": {"immediate"},
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: settings.Encode()}).String())
	if err != nil {
		return nil, err
	}
	if _, err = db.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err == nil {
		err = migrate(ctx, db, sqliteDialect)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// createPrivate makes a missing file for its owner alone. SQLite gives the
// files beside it the same mode.
func createPrivate(path string) error {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return errors.New("it is a directory; name a file")
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

func (e *sqliteEngine) write(ctx context.Context, durable bool, work func(executor) error) error {
	return e.writer.write(ctx, durable, work)
}

func (e *sqliteEngine) read(ctx context.Context, work func(executor) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var conn *sqliteConn
	select {
	case conn = <-e.readers:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { e.readers <- conn }()
	if e.closed.Load() {
		return errClosed
	}
	if conn == nil {
		var err error
		if conn, err = connectSQLite(ctx, e.db, "PRAGMA query_only = ON"); err != nil {
			return err
		}
	}
	if err := conn.do("BEGIN"); err != nil {
		return err
	}
	defer func() { _ = conn.do("ROLLBACK") }() // It fails only where SQLite has rolled back already.
	return work(conn)
}

func (*sqliteEngine) announce(*Tx) error { return nil }

func (e *sqliteEngine) close() error {
	if e.closed.Swap(true) {
		return nil
	}
	problems := []error{e.writer.close()}
	for range sqliteReaders {
		if conn := <-e.readers; conn != nil {
			problems = append(problems, conn.close())
		}
	}
	for range sqliteReaders {
		e.readers <- nil
	}
	return errors.Join(append(problems, e.db.Close())...)
}

// sqliteConn is a connection with its prepared statements. It never passes a
// context on: interrupting a statement would undo the work of a whole group.
type sqliteConn struct {
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

func connectSQLite(ctx context.Context, db *sql.DB, pragmas ...string) (*sqliteConn, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	c := &sqliteConn{conn: conn, statements: map[string]*sql.Stmt{}}
	for _, pragma := range pragmas {
		if err := c.do(pragma); err != nil {
			return nil, errors.Join(err, c.close())
		}
	}
	return c, nil
}

// parameter finds the places of a statement's values. SQLite plans a statement anew
// at every use if a bare one is a LIMIT or might match a partial index, but not "+$1".
var parameter = regexp.MustCompile(`\$\d+`)

func (c *sqliteConn) prepare(query string) (*sql.Stmt, error) {
	if statement, ok := c.statements[query]; ok {
		return statement, nil
	}
	statement, err := c.conn.PrepareContext(context.Background(), parameter.ReplaceAllString(query, "+$0"))
	if err == nil {
		c.statements[query] = statement
	}
	return statement, err
}

func (c *sqliteConn) ExecContext(_ context.Context, query string, args ...any) (sql.Result, error) {
	statement, err := c.prepare(query)
	if err != nil {
		return nil, err
	}
	return statement.Exec(args...)
}

func (c *sqliteConn) QueryContext(_ context.Context, query string, args ...any) (*sql.Rows, error) {
	statement, err := c.prepare(query)
	if err != nil {
		return nil, err
	}
	return statement.Query(args...)
}

func (c *sqliteConn) do(query string) error {
	_, err := c.ExecContext(context.Background(), query)
	return err
}

func (c *sqliteConn) close() error {
	var problems []error
	for _, statement := range c.statements {
		problems = append(problems, statement.Close())
	}
	return errors.Join(append(problems, c.conn.Close())...)
}
