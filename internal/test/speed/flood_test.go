package speed

import (
	"bufio"
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const largestDelivery = 25 << 20

// BenchmarkUnsigned has many requests with a wrong signature in flight, and meanwhile
// sends a real delivery of the usual size and one of 25 MB. With no such request it is its own baseline.
func BenchmarkUnsigned(b *testing.B) {
	body := bytes.Repeat([]byte("x"), largestDelivery)
	head := "POST /webhook HTTP/1.1\r\nHost: ci\r\nX-GitHub-Event: push\r\nX-Hub-Signature-256: sha256=" + strings.Repeat("0", 64) + "\r\n"
	sized := func(head string, n int) []byte { return fmt.Appendf(nil, "%sContent-Length: %d\r\n\r\n", head, n) }
	withLines := func(n int) string {
		lines := []byte(head)
		for i := range n {
			lines = fmt.Appendf(lines, "%x:\r\n", i)
		}
		return string(lines)
	}
	whole := net.Buffers{sized(head, len(body)), body}
	chunked := net.Buffers{fmt.Appendf(nil, "%sTransfer-Encoding: chunked\r\n\r\n%x\r\n", head, len(body)), body, []byte("\r\n0\r\n\r\n")}
	for _, load := range []struct {
		name     string
		requests int
		sent     net.Buffers
		// stalls says that the request is never finished.
		stalls bool
	}{
		{"none", 0, nil, false},
		{"whole", 20, whole, false},
		{"whole", 200, whole, false},
		{"chunked", 20, chunked, false},
		{"chunked", 200, chunked, false},
		{"stalled", 20, net.Buffers{whole[0], body[1:]}, true},
		{"stalled", 200, net.Buffers{whole[0], body[1:]}, true},
		{"connections", 5000, net.Buffers{sized(withLines(100), len(body)), body[:20_000]}, true},
		{"headers", 2000, net.Buffers{sized(withLines(9000), len(body))}, true},
	} {
		b.Run(fmt.Sprintf("%s-%d", load.name, load.requests), func(b *testing.B) {
			s := newSite(b, storetest.SQLite(b), twoStages)
			small := s.remarksOnAsManyThreads(1)[0]
			large := s.padded(small, largestDelivery)
			var refused atomic.Int64
			var tookSmall, tookLarge time.Duration
			for b.Loop() {
				end := s.sendUnsigned(load.requests, load.sent, load.stalls, &refused)
				tookSmall, tookLarge = max(tookSmall, s.timeDelivery(small)), max(tookLarge, s.timeDelivery(large))
				end()
				s.settle()
			}
			report(b, tookSmall, "small-ms")
			report(b, tookLarge, "large-ms")
			b.ReportMetric(float64(refused.Load())/float64(b.N), "401s")
			s.reportMemory()
		})
	}
}

// sendUnsigned returns once every request is under way, or if they stall, has stalled. end waits for the answers to the others.
func (s *site) sendUnsigned(requests int, sent net.Buffers, stalls bool, refused *atomic.Int64) (end func()) {
	var underWay, ended sync.WaitGroup
	hangUp := make(chan struct{})
	underWay.Add(requests)
	for range requests {
		conn := must.Get(net.Dial("tcp", strings.TrimPrefix(s.server.URL, "http://")))
		check(conn.SetDeadline(time.Now().Add(time.Minute)))
		ended.Go(func() {
			defer conn.Close()
			// A server at its limits may hang up.
			rest := append(net.Buffers{}, sent...)
			if !stalls {
				_, _ = io.CopyN(conn, &rest, 64<<10)
				underWay.Done()
				underWay.Wait()
			}
			_, _ = rest.WriteTo(conn)
			if stalls {
				underWay.Done()
				<-hangUp
			} else if answer, err := http.ReadResponse(bufio.NewReader(conn), nil); err == nil {
				if answer.Body.Close(); answer.StatusCode == http.StatusUnauthorized {
					refused.Add(1)
				}
			}
		})
	}
	underWay.Wait()
	return func() { close(hangUp); ended.Wait() }
}

// padded adds a field that the server does not know, and signs again.
func (s *site) padded(d fakegithub.Delivery, size int) fakegithub.Delivery {
	d.Body = fmt.Appendf(nil, `{"padding":"%s",%s`, strings.Repeat("x", size-len(d.Body)-len(`"padding":"",`)), d.Body[1:])
	mac := hmac.New(sha256.New, []byte(s.GitHub.WebhookSecret()))
	mac.Write(d.Body)
	d.Signature = fmt.Sprintf("sha256=%x", mac.Sum(nil))
	return d
}

func (s *site) timeDelivery(d fakegithub.Delivery) time.Duration {
	d.GUID = rand.Text()
	started := time.Now()
	// GitHub has a new connection for each.
	request := must.Get(d.Request(s.b.Context(), s.server.URL+"/webhook"))
	request.Close = true
	answer, err := (&http.Client{Transport: &http.Transport{}}).Do(request)
	check(err)
	defer answer.Body.Close()
	if text := must.Get(io.ReadAll(answer.Body)); answer.StatusCode != http.StatusAccepted {
		s.b.Errorf("a delivery of %d bytes was answered with %d: %s", len(d.Body), answer.StatusCode, text)
	}
	return time.Since(started)
}
