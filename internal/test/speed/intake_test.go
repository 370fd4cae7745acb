package speed

import (
	"context"
	"crypto/rand"
	"database/sql"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/bot"
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const (
	deliveryBytes = 15_000
	senders       = 64
	// burst is how many deliveries each sender has in one round.
	burst = 20
)

// BenchmarkIntake sets the intake of deliveries against bare inserts of the same
// bytes. Each round times all three in turn, so they meet the same disk and load:
//
//   - bare: one SQLite table, and one transaction for all the inserts that wait.
//   - intake: the server's handler, from signature to commit, called as directly as the inserts are.
//   - served: the server's process over HTTP, while it also reconciles what arrives.
func BenchmarkIntake(b *testing.B) {
	s := newSite(b, storetest.SQLite(b), twoStages)
	deliveries := s.remarksOnAsManyThreads(senders)
	insert, handler := bareInserts(b), s.intakeAlone()
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: senders}}
	request := func(d fakegithub.Delivery) *http.Request {
		return must.Get(d.Request(b.Context(), s.server.URL+"/webhook"))
	}
	stored := func(status int) {
		if status != http.StatusAccepted {
			b.Errorf("a delivery was answered with %d", status)
		}
	}
	var bare, intake, served time.Duration
	for b.Loop() {
		bare += flood(deliveries, insert)
		intake += flood(deliveries, func(d fakegithub.Delivery) {
			answer := httptest.NewRecorder()
			handler.ServeHTTP(answer, request(d))
			stored(answer.Code)
		})
		served += flood(deliveries, func(d fakegithub.Delivery) {
			answer, err := client.Do(request(d))
			check(err)
			defer answer.Body.Close()
			must.Get(io.Copy(io.Discard, answer.Body))
			stored(answer.StatusCode)
		})
		s.settle()
	}
	b.ReportMetric(0, "ns/op")
	for name, took := range map[string]time.Duration{"bare": bare, "intake": intake, "served": served} {
		b.ReportMetric(float64(b.N*senders*burst)/took.Seconds(), name+"/s")
	}
	b.ReportMetric(bare.Seconds()/intake.Seconds(), "intake/bare")
	b.ReportMetric(bare.Seconds()/served.Seconds(), "served/bare")
}

// flood has a sender for each delivery, which sends it again and again under new GUIDs.
func flood(deliveries []fakegithub.Delivery, send func(fakegithub.Delivery)) time.Duration {
	started := time.Now()
	var sending sync.WaitGroup
	for _, delivery := range deliveries {
		sending.Go(func() {
			for range burst {
				delivery.GUID = rand.Text()
				send(delivery)
			}
		})
	}
	sending.Wait()
	return time.Since(started)
}

// remarksOnAsManyThreads returns their webhooks, each of about deliveryBytes.
func (s *site) remarksOnAsManyThreads(threads int) (deliveries []fakegithub.Delivery) {
	for range threads {
		pull := s.openPull()
		s.settle()
		must.Get(pull.Comment("contributor", "Hello"))
		short := s.GitHub.TakeDeliveries()
		s.deliver(short)
		must.Get(pull.Comment("contributor", strings.Repeat("word ", (deliveryBytes-len(short[0].Body))/5)))
		deliveries = append(deliveries, s.GitHub.TakeDeliveries()[0])
	}
	return deliveries
}

// intakeAlone is the handler of a server that has a database of its own, and no workers.
func (s *site) intakeAlone() http.Handler {
	server := must.Get(bot.New(s.b.Context(), bot.Options{
		Config: must.Get(config.Load(s.Flags["config"])), Database: storetest.SQLite(s.b), DataDir: s.b.TempDir(),
		GitHubURL: s.GitHub.URL(), AppID: s.GitHub.AppID(), PrivateKey: fakegithub.AppKeyPEM(), WebhookSecret: []byte(s.GitHub.WebhookSecret()),
	}))
	s.b.Cleanup(func() { check(server.Close()) })
	return server.Handler()
}

// bareInserts shares nothing with the store but the driver and the settings for durability.
func bareInserts(b *testing.B) (insert func(fakegithub.Delivery)) {
	db := must.Get(sql.Open("sqlite", "file:"+storetest.SQLite(b)+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"))
	db.SetMaxOpenConns(1)
	must.Get(db.Exec(`CREATE TABLE deliveries (guid TEXT PRIMARY KEY, body BLOB NOT NULL)`))
	statement := must.Get(db.Prepare(`INSERT INTO deliveries VALUES ($1, $2)`))
	type row struct {
		fakegithub.Delivery
		committed chan struct{}
	}
	waiting := make(chan row, senders)
	var writing sync.WaitGroup
	writing.Go(func() {
		for first := range waiting {
			tx := must.Get(db.BeginTx(context.Background(), nil))
			group := []row{first}
			for i := 0; i < len(group); i++ {
				must.Get(tx.Stmt(statement).Exec(group[i].GUID, group[i].Body))
				if len(waiting) > 0 {
					group = append(group, <-waiting)
				}
			}
			check(tx.Commit())
			for _, member := range group {
				close(member.committed)
			}
		}
	})
	b.Cleanup(func() {
		close(waiting)
		writing.Wait()
		check(db.Close())
	})
	return func(d fakegithub.Delivery) {
		committed := make(chan struct{})
		waiting <- row{d, committed}
		<-committed
	}
}
