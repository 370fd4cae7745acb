// Package connlimit bounds the memory that an HTTP server spends on clients that have
// shown no credential. It limits no connection that has, so any number of runners may poll.
package connlimit

import (
	"bytes"
	"container/list"
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
)

const (
	// mostTransfers is the number of connections without a credential that may be part of the way
	// through a request or an answer, and so hold memory for as long as the client likes.
	mostTransfers = 512
	// othersPerTransfer times as many may be idle, or wait for the server, as in a burst of viewers or runners.
	othersPerTransfer = 4
	// mostClosing bounds those that were closed to make room, and that the server still holds.
	mostClosing = 64

	// A header costs its bytes, and lineCost for each line once it is parsed.
	lineCost    = 128
	usualHeader = 16 << 10
	// mostLargeHeaders may cost more at one time. The next is refused.
	mostLargeHeaders = 8
	// headerRead keeps most of a body from being read, and counted, with its header.
	headerRead = 1 << 10
)

var errLargeHeaders = errors.New("too many requests have large headers")

// Serve is server.Serve. At a limit, a connection replaces the anonymous one that
// has been idle for longest, so that idle and slow clients keep nobody out.
func Serve(server *http.Server, inner net.Listener) error {
	return serve(server, inner, mostTransfers)
}

func serve(server *http.Server, inner net.Listener, limit int) error {
	l := &listener{Listener: inner, transfers: pool{limit: limit}, others: pool{limit: othersPerTransfer * limit}}
	l.room.L = &l.mu
	server.ConnContext = func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) }
	server.ConnState = func(c net.Conn, state http.ConnState) { c.(*conn).setState(state) }
	handler := server.Handler
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(w, r)
		if r.Context().Value(connKey{}).(*conn).replaced.Load() {
			panic(http.ErrAbortHandler) // or the server would hold it for half a second, for its answer to arrive
		}
	})
	return server.Serve(l)
}

type connKey struct{}

// SetTrusted says whether the connection of the request with this context has shown a
// credential. It does nothing for a request that did not come through Serve.
func SetTrusted(ctx context.Context, trusted bool) {
	c, ok := ctx.Value(connKey{}).(*conn)
	if !ok {
		return
	}
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	if trusted {
		c.uncount()
	} else if !c.closed {
		c.count()
	}
}

// pool lists anonymous connections, with the longest idle first.
type pool struct {
	list.List
	limit int
}

type listener struct {
	net.Listener

	mu                sync.Mutex
	room              sync.Cond
	transfers, others pool
	// counted is the number of connections in the pools, plus those that are closing.
	counted      int
	largeHeaders int
	closed       bool
}

func (l *listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: accepted, listener: l, inHeader: true}
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.counted-l.transfers.Len()-l.others.Len() >= mostClosing && !l.closed {
		l.room.Wait()
	}
	c.count()
	return c, nil
}

func (l *listener) Close() error {
	l.mu.Lock()
	l.closed = true
	l.room.Signal()
	l.mu.Unlock()
	return l.Listener.Close()
}

type conn struct {
	net.Conn
	listener *listener
	replaced atomic.Bool

	// The rest is under the listener's lock. place is in pool.
	pool                     *pool
	place                    *list.Element
	counted, closed          bool
	inHeader, hasLargeHeader bool
	headerCost, lastReadCost int
}

func (c *conn) count() {
	if !c.counted {
		c.counted = true
		c.listener.counted++
		c.enter(&c.listener.others)
	}
}

// enter puts an anonymous connection last in a pool, and makes room for it.
func (c *conn) enter(p *pool) {
	if !c.counted || c.replaced.Load() {
		return
	}
	c.leave()
	c.pool, c.place = p, p.PushBack(c)
	if p.Len() > p.limit {
		idlest := p.Front().Value.(*conn)
		idlest.leave()
		idlest.replaced.Store(true)
		// The server notices, and closes it too. Closing can wait for the client, as with TLS.
		go idlest.Conn.Close()
	}
}

func (c *conn) leave() {
	if c.pool != nil {
		c.pool.Remove(c.place)
	}
	c.pool, c.place = nil, nil
}

func (c *conn) uncount() {
	if c.leave(); c.counted {
		c.listener.counted--
		c.listener.room.Signal()
	}
	c.counted = false
	c.dropHeader()
}

func (c *conn) dropHeader() {
	if c.hasLargeHeader {
		c.listener.largeHeaders--
	}
	c.hasLargeHeader, c.headerCost = false, 0
}

func (c *conn) setState(state http.ConnState) {
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	c.inHeader = state == http.StateNew || state == http.StateIdle
	c.enter(&c.listener.others)
	if state == http.StateIdle {
		if c.dropHeader(); c.counted {
			c.headerCost = c.lastReadCost // which may have brought the next request too
		}
	}
}

func (c *conn) Read(p []byte) (int, error) {
	size, err := c.readSize(len(p))
	if err != nil {
		return 0, err
	}
	n, err := c.Conn.Read(p[:size])
	if n == 0 {
		return 0, err
	}
	// The server reads ahead only into its buffer of 4 KiB.
	buffered := p[max(0, n-4<<10):n]
	header, _, _ := bytes.Cut(buffered, []byte("\n\r\n"))
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	if c.pool != nil {
		c.pool.MoveToBack(c.place)
	}
	if c.lastReadCost = cost(buffered); c.inHeader {
		// What follows a blank line is a body, such as a log of short lines, unless the server goes on reading a header.
		if err := c.admitHeader(c.headerCost + cost(header)); err != nil {
			return 0, err
		}
		c.headerCost += c.lastReadCost
	}
	return n, err
}

func cost(header []byte) int { return len(header) + lineCost*bytes.Count(header, []byte("\n")) }

func (c *conn) readSize(wanted int) (int, error) {
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	// While a handler works, the server reads a single byte, to notice a client that hangs up.
	if c.inHeader && c.headerCost > 0 || !c.inHeader && wanted > 1 {
		c.enter(&c.listener.transfers)
	}
	if !c.inHeader {
		return wanted, nil
	}
	return min(wanted, headerRead), c.admitHeader(c.headerCost)
}

func (c *conn) admitHeader(cost int) error {
	if cost <= usualHeader || c.hasLargeHeader {
		return nil
	}
	if c.listener.largeHeaders == mostLargeHeaders {
		// In this form the server hangs up without an answer, and without waiting.
		return &net.OpError{Op: "read", Err: errLargeHeaders}
	}
	c.hasLargeHeader = true
	c.listener.largeHeaders++
	return nil
}

func (c *conn) Write(p []byte) (int, error) {
	c.listener.mu.Lock()
	c.enter(&c.listener.transfers)
	c.listener.mu.Unlock()
	return c.Conn.Write(p)
}

// CloseWrite lets the server's answer arrive at a client that is still sending.
func (c *conn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}

func (c *conn) Close() error {
	c.listener.mu.Lock()
	c.closed = true
	c.uncount()
	c.listener.mu.Unlock()
	return c.Conn.Close()
}
