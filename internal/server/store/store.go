// Package store holds all of pleasetest's SQL, as typed methods on Tx. One text
// serves SQLite and PostgreSQL.
package store

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// ErrNotFound means that the row asked for does not exist.
var ErrNotFound = errors.New("not found")

// Options are the settings of a server, and those that replays and tests change.
type Options struct {
	// DataDir holds the record of a PostgreSQL database. That of a SQLite file lies beside it.
	DataDir string
	// Clock replaces that of the database's machine, and Elapsed the time that really passes.
	// With a Clock alone, each move of it is time that has passed.
	Clock   func() time.Time
	Elapsed func() time.Duration
	// Volatile commits without waiting for the disk.
	Volatile bool
}

// Store is an open database. It is safe for concurrent use.
type Store struct {
	engine   engine
	clock    func() time.Time
	steady   *steadyClock
	topics   *topics
	volatile bool

	isFile bool
	// birth is that of the SQLite file, and record is the record's path. Each may be unknown.
	birth, record string
}

// engine is what differs between the two databases.
type engine interface {
	// write may leave a commit that is not durable to reach the disk with the next that is.
	write(ctx context.Context, durable bool, work func(executor) error) error
	read(ctx context.Context, work func(executor) error) error
	// announce tells other replicas of tx's topics, once it commits.
	announce(tx *Tx) error
	close() error
}

// Open opens and migrates the database at location: a postgres:// URL, or the
// path of a SQLite file, which is created if need be. If the database has been
// restored, nothing that may have been revoked since its backup works any more.
func Open(ctx context.Context, location string, options Options) (*Store, error) {
	location = strings.TrimSpace(location)
	postgres, err := isPostgres(location)
	if err != nil {
		return nil, err
	}
	s := &Store{clock: options.Clock, volatile: options.Volatile, isFile: !postgres}
	if start := time.Now(); options.Elapsed != nil {
		s.steady = &steadyClock{elapsed: options.Elapsed}
	} else if options.Clock == nil {
		s.steady = &steadyClock{elapsed: func() time.Duration { return time.Since(start) }}
	}
	s.topics = &topics{subscribers: map[string]map[chan struct{}]struct{}{}}
	if postgres {
		s.engine, err = openPostgres(ctx, location, options, s.topics)
	} else {
		s.engine, err = openSQLite(ctx, location, options)
	}
	if err != nil {
		return nil, err
	}
	if err = s.locate(location, options.DataDir); err == nil {
		err = s.checkOnOpening(ctx)
	}
	if _, unwritten := errors.AsType[RecordError](err); unwritten {
		err = s.dropRecord(err)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) locate(location, dataDir string) error {
	if !s.isFile {
		if dataDir != "" {
			s.record = filepath.Join(dataDir, "database-record")
		}
		return nil
	}
	path, err := filepath.Abs(location)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	s.birth, s.record = birthOf(unix.AT_FDCWD, path), path+"-record"
	return err
}

// IsFile tells whether location is the path of a SQLite file.
func IsFile(location string) bool {
	postgres, err := isPostgres(strings.TrimSpace(location))
	return err == nil && !postgres
}

// isPostgres never quotes location in an error, since it may hold a password.
func isPostgres(location string) (bool, error) {
	switch {
	case strings.HasPrefix(location, "postgres://"), strings.HasPrefix(location, "postgresql://"):
		return true, nil
	case location == "", location == ":memory:", strings.Contains(location, ":/"),
		strings.Contains(location, "password="), strings.Contains(location, "host="):
		return false, errors.New("the database must be the path of a SQLite file or a postgres:// URL")
	}
	return false, nil
}

// Write runs work in a transaction, and returns once that is committed or undone.
// Work may be run again after a deadlock, so it must change nothing but the
// database and its own results. It must not use the network or call Write.
func (s *Store) Write(ctx context.Context, work func(*Tx) error) error {
	return s.write(ctx, true, work)
}

// WriteRepeatable is Write for work that is simply done again if a power cut undoes
// it, and of which nothing outside hears before a later Write. On SQLite it does not
// wait for the disk: commits reach it in order, so that Write makes both durable.
func (s *Store) WriteRepeatable(ctx context.Context, work func(*Tx) error) error {
	return s.write(ctx, false, work)
}

func (s *Store) write(ctx context.Context, durable bool, work func(*Tx) error) error {
	topics, err := s.commit(ctx, durable, work)
	if err != nil || !s.isFile || !slices.Contains(topics, RecordTopic) {
		return err
	}
	if err := s.Checkpoint(context.WithoutCancel(ctx)); err != nil {
		return s.dropRecord(err)
	}
	return nil
}

func (s *Store) commit(ctx context.Context, durable bool, work func(*Tx) error) (topics []string, err error) {
	var tx *Tx
	err = s.engine.write(ctx, durable && !s.volatile, func(db executor) error {
		tx = &Tx{ctx: ctx, db: db, store: s, writes: true}
		if err := tx.run(work); err != nil {
			return err
		}
		return s.engine.announce(tx)
	})
	if err != nil {
		return nil, err
	}
	for _, topic := range tx.topics {
		s.topics.wake(topic)
	}
	return tx.topics, nil
}

// Read runs work on one unchanging view of the database.
func (s *Store) Read(ctx context.Context, work func(*Tx) error) error {
	return s.engine.read(ctx, func(db executor) error {
		return (&Tx{ctx: ctx, db: db, store: s}).run(work)
	})
}

// Ping tells whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	err := s.Read(ctx, func(tx *Tx) error {
		return tx.queryRow(`SELECT MAX(version_id) FROM ` + versionTable).Scan(new(int64))
	})
	if err != nil {
		return fmt.Errorf("the database does not answer: %w", err)
	}
	return nil
}

// Close waits for the transactions in progress and closes the database.
func (s *Store) Close() error {
	return s.engine.close()
}
