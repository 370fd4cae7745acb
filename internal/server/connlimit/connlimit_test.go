package connlimit

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// start serves any path, and trusts those who ask for /trusted. It calls page for /page.
func start(t *testing.T, limit int, page func(*http.Request)) (dial func() *client) {
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		SetTrusted(r.Context(), r.URL.Path == "/trusted")
		if r.URL.Path == "/page" {
			page(r)
		}
		_, _ = io.Copy(io.Discard, r.Body)
	})}
	done := make(chan error)
	go func() { done <- serve(server, listener, limit) }()
	t.Cleanup(func() { server.Close(); <-done })
	return func() *client {
		conn := must.Get(net.Dial("tcp", listener.Addr().String()))
		_ = conn.SetDeadline(time.Now().Add(20 * time.Second))
		t.Cleanup(func() { conn.Close() })
		return &client{conn, bufio.NewReader(conn)}
	}
}

type client struct {
	net.Conn
	answers *bufio.Reader
}

// send returns the status of the next answer, or 0 if the server has hung up.
func (c *client) send(text string) int {
	_, _ = io.WriteString(c, text)
	answer, err := http.ReadResponse(c.answers, nil)
	if err != nil {
		return 0
	}
	answer.Body.Close()
	return answer.StatusCode
}

func get(path, headers string) string {
	return "GET " + path + " HTTP/1.1\r\nHost: x\r\n" + headers + "\r\n"
}

// stall is answered with 100 once the handler waits for the body.
const stall = "Expect: 100-continue\r\nContent-Length: 1\r\n"

func expect(t *testing.T, what string, got, want int) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: status %d, want %d", what, got, want)
	}
}

func TestTheLongestIdleAnonymousConnectionMakesRoom(t *testing.T) {
	dial := start(t, 3, nil)
	var runners []*client
	for i := range 10 {
		runners = append(runners, dial())
		expect(t, "a runner", runners[i].send(get("/trusted", "")), 200)
	}
	active, idle := dial(), dial()
	expect(t, "the idle one", idle.send(get("/", stall)), 100)
	expect(t, "a runner that is trusted no more", runners[0].send(get("/", stall)), 100)
	for range 3 * mostClosing {
		expect(t, "the active one", active.send(get("/", "")), 200)
		expect(t, "a new one", dial().send(get("/", stall)), 100)
	}
	expect(t, "the idle one", idle.send("x"), 0)
	expect(t, "the former runner", runners[0].send("x"), 0)
	for _, runner := range runners[1:] {
		expect(t, "a runner", runner.send(get("/trusted", "")), 200)
	}
}

func TestFewHaveLargeHeadersAtOneTime(t *testing.T) {
	var manyLines strings.Builder
	for i := range 2 * usualHeader / lineCost {
		fmt.Fprintf(&manyLines, "%x:\r\n", i)
	}
	for _, large := range []string{manyLines.String(), "Cookie: " + strings.Repeat("x", 2*usualHeader) + "\r\n"} {
		dial := start(t, 100, nil)
		var holders []*client
		for i := range mostLargeHeaders {
			expect(t, "one with a credential", dial().send(get("/trusted", large+stall)), 100)
			holders = append(holders, dial())
			expect(t, "one within the limit", holders[i].send(get("/", large+stall)), 100)
		}
		expect(t, "one more", dial().send(get("/", large)), 0)
		expect(t, "a usual one", dial().send(get("/", "Cookie: "+strings.Repeat("x", 8000)+"\r\n")), 200)
		expect(t, "the end of one", holders[0].send("x"), 200)
		expect(t, "its next", holders[0].send(get("/", large)), 200)
	}
}

func TestABodyOfShortLinesIsNoLargeHeader(t *testing.T) {
	dial := start(t, 100, nil)
	for range mostLargeHeaders {
		expect(t, "a large header", dial().send(get("/", "Cookie: "+strings.Repeat("x", 2*usualHeader)+"\r\n"+stall)), 100)
	}
	runner := dial()
	for range 2 {
		expect(t, "a log", runner.send(get("/trusted", "Content-Length: 4000\r\n")+strings.Repeat("1\n", 2000)), 200)
	}
}

func TestClientsThatWaitForTheServerHaveRoomOfTheirOwn(t *testing.T) {
	const limit = 8
	begun, finish := make(chan struct{}), make(chan struct{})
	dial := start(t, limit, func(r *http.Request) {
		begun <- struct{}{}
		select {
		case <-finish:
		case <-r.Context().Done():
		}
	})
	var viewers []*client
	for i := range othersPerTransfer*limit + 1 {
		viewers = append(viewers, dial())
		_, _ = io.WriteString(viewers[i], get("/page", "Cookie: "+strings.Repeat("x", 2*headerRead)+"\r\n"))
		<-begun
	}
	expect(t, "the first of too many", viewers[0].send(""), 0)
	// The first of these takes the place of one more.
	for range 3 * limit {
		expect(t, "an unsigned request", dial().send(get("/", stall)), 100)
	}
	for range viewers[2:] {
		finish <- struct{}{}
	}
	for _, viewer := range viewers[2:] {
		expect(t, "a viewer", viewer.send(""), 200)
	}
}
