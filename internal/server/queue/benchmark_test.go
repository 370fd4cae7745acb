package queue

import (
	"crypto/rand"
	"fmt"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func eachSize(b *testing.B, sizes []int, benchmark func(b *testing.B, w *world, size int)) {
	for _, database := range []struct {
		name   string
		create func(testing.TB) string
	}{{"sqlite", storetest.SQLite}, {"postgres", storetest.Postgres}} {
		for _, size := range sizes {
			b.Run(fmt.Sprint(database.name, "/", size), func(b *testing.B) {
				benchmark(b, newWorld(b, database.create(b), &storetest.Clock{}), size)
			})
		}
	}
}

// BenchmarkClaim is one claim over HTTP, without fsync, from a queue of that many
// jobs in ten classes. Give it a -benchtime of at most 1000x.
func BenchmarkClaim(b *testing.B) {
	eachSize(b, []int{10_000, 100_000}, func(b *testing.B, w *world, size int) {
		var stages []*config.Stage
		for i := range 10 {
			stages = append(stages, stage(fmt.Sprint("s", i)))
			stages[i].Tags = []string{fmt.Sprint("tag", i)}
		}
		for number := range size / len(stages) {
			w.start(request(number, stages...))
		}
		r := w.runner("cpu", Scope{})
		r.offer.Tags = []string{"tag9"}
		for b.Loop() {
			r.offer.Runner = rand.Text()
			r.take()
		}
	})
}

// BenchmarkWake is the time from starting a run to its job in the hands of one of
// that many idle runners, without fsync. Each poll lasts 25 s, which bounds -benchtime.
func BenchmarkWake(b *testing.B) {
	eachSize(b, []int{100, 1000}, func(b *testing.B, w *world, size int) {
		answers := make(chan answer, size)
		r := w.runner("pool", Scope{})
		poll := func(i int) {
			member := *r
			member.offer.Runner = fmt.Sprint("runner-", i)
			member.poll(answers)
		}
		for i := range size {
			poll(i)
		}
		w.awaitResting(size)
		for i := size; b.Loop(); i++ {
			must.OK(b, w.write(func(tx *store.Tx) error { _, err := w.Start(tx, request(i, stage("build"))); return err }))
			if got := soon(b, answers); got.job == nil {
				b.Fatalf("got %+v", got)
			}
			b.StopTimer()
			poll(i)
			w.awaitResting(size)
			b.StartTimer()
		}
	})
}
