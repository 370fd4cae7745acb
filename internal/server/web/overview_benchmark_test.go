package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/server/thread/listing"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/labels"
)

const crowdedPolicy = `
repositories: [acme/widgets]
categories:
  core: {signers: [ada], paths: [src/]}
  gpu: {signers: [ada], paths: [kernels/]}
pipelines: {default: {stages: {build: make}}}
`

// benchmarkPage times a page, signed out, after fill has written size things.
func benchmarkPage(b *testing.B, path string, sizes []int, fill func(b *testing.B, options Options, size int) error) {
	cfg := must.Get(config.Parse("pleasetest.yaml", []byte(crowdedPolicy)))
	for name, create := range map[string]func(testing.TB) string{"sqlite": storetest.SQLite, "postgres": storetest.Postgres} {
		for _, size := range sizes {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				now := time.Now()
				options := Options{Store: storetest.Open(b, create(b), func() time.Time { return now }), Gate: gate.Open{}, Config: func() *config.Config { return cfg }}
				options.Queue = queue.New(queue.Options{Store: options.Store, DataDir: b.TempDir(), Gate: gate.Open{}, Config: options.Config})
				if err := options.Store.Write(b.Context(), func(tx *store.Tx) error {
					return tx.SaveRepository(store.Repository{ID: 1, Name: "acme/widgets", PolicyName: "acme/widgets", ServedSince: now})
				}); err != nil {
					b.Fatal(err)
				}
				must.OK(b, fill(b, options, size))
				handler := New(options)
				for b.Loop() {
					answer := httptest.NewRecorder()
					handler.ServeHTTP(answer, httptest.NewRequestWithContext(b.Context(), http.MethodGet, path, nil))
					if answer.Code != http.StatusOK {
						b.Fatal(answer.Body)
					}
				}
			})
		}
	}
}

// BenchmarkPullsPage is "what waits for me?" among that many open pull requests.
func BenchmarkPullsPage(b *testing.B) {
	entry, _ := listing.Of(wording.Thread{View: labels.View{
		PullRequest: true, State: labels.Open, Standing: labels.Ready, Title: "Fix it",
		Categories: []labels.Category{{Name: "core", Status: labels.Pending}, {Name: "gpu", Status: labels.Pending}},
		Blockers:   []labels.Blocker{{Kind: labels.BlockedBySignature, Subject: "core"}, {Kind: labels.BlockedBySignature, Subject: "gpu"}},
	}})
	benchmarkPage(b, "/?signer=ada", []int{1000, 10_000}, func(b *testing.B, options Options, size int) error {
		return options.Store.Write(b.Context(), func(tx *store.Tx) (err error) {
			for number := 1; number <= size && err == nil; number++ {
				err = tx.ListPull(store.ThreadID{RepositoryID: 1, Number: number}, entry)
			}
			return err
		})
	})
}

// BenchmarkQueuePage has that many jobs, of which 1,000 busy runners hold one each.
func BenchmarkQueuePage(b *testing.B) {
	pipeline := &config.Pipeline{}
	for i := range 20 {
		pipeline.Stages = append(pipeline.Stages, &config.Stage{Name: fmt.Sprint("s", i), Run: "true", QueueDeadline: time.Hour})
	}
	benchmarkPage(b, "/queue", []int{10_000, 100_000}, func(b *testing.B, options Options, size int) error {
		repo := ci.Repository{ID: 1, Name: "acme/widgets"}
		for number := range size / len(pipeline.Stages) {
			if err := options.Store.Write(b.Context(), func(tx *store.Tx) error {
				_, err := options.Queue.Start(tx, ci.RunSpec{
					Owner: ci.ThreadOwner(1, number+1, 1), Repository: repo, Kind: ci.KindTest,
					Pipeline: pipeline, Checkouts: []ci.Checkout{{Repository: repo}},
				})
				return err
			}); err != nil {
				return err
			}
		}
		token, err := options.Queue.CreateToken(b.Context(), queue.TokenSpec{Name: "fleet"})
		server := httptest.NewServer(options.Queue.Handler())
		defer server.Close()
		client := protocol.NewClient(server.URL, token, server.Client().Transport)
		for i := 0; i < 1000 && err == nil; i++ {
			name := fmt.Sprint("runner-", i)
			_, err = client.Claim(b.Context(), protocol.Claim{Runner: name, Session: name, Key: name, CPUSlotFree: true})
		}
		return err
	})
}
