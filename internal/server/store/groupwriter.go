package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// A group commits when it reaches either limit, so that a steady stream of
// writers cannot keep its first member waiting.
const (
	maxGroupSize = 256
	maxGroupAge  = 20 * time.Millisecond
)

// groupWriter lets the writes that are waiting share one SQLite transaction,
// and so one fsync. Each runs on its caller's goroutine, one at a time, inside a
// savepoint. The one that finds nobody behind it commits for all.
type groupWriter struct {
	lock    chan struct{}
	waiting atomic.Int64

	// The rest belongs to whoever holds the lock.
	conn  *sqliteConn
	group *group
	// syncs tells whether the connection's commits wait for the disk.
	syncs bool
}

type group struct {
	size  int
	began time.Time
	err   error
	done  chan struct{}
}

func (w *groupWriter) write(ctx context.Context, durable bool, work func(executor) error) error {
	// A waiter cannot give up, since the one before may count on it to commit.
	w.waiting.Add(1)
	w.lock <- struct{}{}
	w.waiting.Add(-1)
	joined, err := w.join(ctx, durable, work)
	if joined == nil {
		return err
	}
	<-joined.done
	if joined.err != nil {
		return errors.Join(err, joined.err)
	}
	return err
}

// join runs work in the open group, and unlocks however work ends, a panic included.
func (w *groupWriter) join(ctx context.Context, durable bool, work func(executor) error) (*group, error) {
	defer w.unlock()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if w.conn == nil {
		return nil, errClosed
	}
	if w.group != nil && durable && !w.syncs {
		w.commit()
	}
	if w.group == nil {
		if err := w.begin(durable); err != nil {
			return nil, err
		}
	}
	joined := w.group
	joined.size++
	if joined.err = w.conn.do("SAVEPOINT member"); joined.err != nil {
		return joined, nil
	}
	keep := false
	defer func() { joined.err = w.endSavepoint(keep) }()
	err := work(w.conn)
	keep = err == nil
	return joined, err
}

// begin starts a group. SQLite cannot change its durability inside a transaction.
func (w *groupWriter) begin(durable bool) error {
	if durable != w.syncs {
		setting := "PRAGMA synchronous = NORMAL"
		if durable {
			setting = "PRAGMA synchronous = FULL"
		}
		// A pragma acts while it is prepared, so it is not kept like other statements.
		if _, err := w.conn.conn.ExecContext(context.Background(), setting); err != nil {
			return err
		}
		w.syncs = durable
	}
	if err := w.conn.do("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	w.group = &group{began: time.Now(), done: make(chan struct{})}
	return nil
}

// endSavepoint fails if SQLite has undone the whole transaction, as it does when the disk is full.
func (w *groupWriter) endSavepoint(keep bool) error {
	if !keep {
		if err := w.conn.do("ROLLBACK TO member"); err != nil {
			return fmt.Errorf("the database undid the transaction; is its disk full? %w", err)
		}
	}
	return w.conn.do("RELEASE member")
}

// unlock commits first, unless a waiter will do so.
func (w *groupWriter) unlock() {
	g := w.group
	if g != nil && (g.err != nil || w.waiting.Load() == 0 || g.size >= maxGroupSize || time.Since(g.began) > maxGroupAge) {
		w.commit()
	}
	<-w.lock
}

func (w *groupWriter) commit() {
	g := w.group
	w.group = nil
	if g.err == nil {
		g.err = w.conn.do("COMMIT")
	}
	if g.err != nil {
		_ = w.conn.do("ROLLBACK") // It fails only where SQLite has rolled back already.
	}
	close(g.done)
}

func (w *groupWriter) close() error {
	w.lock <- struct{}{}
	defer w.unlock()
	if w.group != nil {
		w.commit()
	}
	conn := w.conn
	w.conn = nil
	return conn.close()
}
