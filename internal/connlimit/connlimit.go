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
	// mostAnonymous is the number of connections that stay open without a credential.
	mostAnonymous = 512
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

// Serve is server.Serve. At the limit, a new connection replaces the anonymous one that
// has been silent for longest, so that idle and slow clients keep nobody out.
func Serve(server *http.Server, inner net.Listener) error {
	return serve(server, inner, mostAnonymous)
}

func serve(server *http.Server, inner net.Listener, limit int) error {
	l := &listener{Listener: inner, limit: limit}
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

type listener struct {
	net.Listener
	limit int

	mu   sync.Mutex
	room sync.Cond
	// open are the anonymous connections, with the longest silent first.
	open list.List
	// counted are those, and the ones that are closing.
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
	for l.counted >= l.limit+mostClosing && !l.closed {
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

	// The rest is under the listener's lock. place is in its open.
	place                    *list.Element
	counted, closed          bool
	inHeader, hasLargeHeader bool
	headerCost, lastReadCost int
}

func (c *conn) count() {
	l := c.listener
	if c.counted {
		return
	}
	c.counted, c.place = true, l.open.PushBack(c)
	l.counted++
	if l.open.Len() > l.limit {
		silent := l.open.Remove(l.open.Front()).(*conn)
		silent.place = nil
		silent.replaced.Store(true)
		// The server notices, and closes it in turn. Closing can wait for the client, as with TLS.
		go silent.Conn.Close()
	}
}

func (c *conn) uncount() {
	l := c.listener
	if c.place != nil {
		l.open.Remove(c.place)
	}
	if c.counted {
		l.counted--
		l.room.Signal()
	}
	c.counted, c.place = false, nil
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
	cost := len(buffered) + lineCost*bytes.Count(buffered, []byte("\n"))
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	c.touch()
	if c.lastReadCost = cost; c.inHeader {
		c.headerCost += cost
		if err := c.admitHeader(); err != nil {
			return 0, err
		}
	}
	return n, err
}

func (c *conn) readSize(wanted int) (int, error) {
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	if !c.inHeader {
		return wanted, nil
	}
	return min(wanted, headerRead), c.admitHeader()
}

func (c *conn) admitHeader() error {
	if c.headerCost <= usualHeader || c.hasLargeHeader {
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
	n, err := c.Conn.Write(p)
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	c.touch()
	return n, err
}

func (c *conn) touch() {
	if c.place != nil {
		c.listener.open.MoveToBack(c.place)
	}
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
