package jobs

import (
	"context"
	"io"
	"syscall"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/agent/runner"
	"github.com/pleasetest/pleasetest/internal/agent/runner/cgroup"
	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// BenchmarkGap times how long a card stands idle between the scripts of two queued jobs. Its baseline, under the name of
// the tools, is the first job's time from claim to first instruction. Both jobs get the build tree, and the first uploads it.
func BenchmarkGap(b *testing.B) {
	f := newFleet(b)
	f.options.Cgroups = cgroup.Open(b.Context())
	defer f.options.Cgroups.Close()
	for _, c := range []struct {
		name    string
		sandbox sandbox.Options
		cache   []string
	}{
		{"default", f.options.Sandbox, nil},
		{"cache", f.options.Sandbox, []string{"~/.cache"}},
		{"no-sandbox", sandbox.Options{Off: true}, nil},
	} {
		b.Run(c.name, func(b *testing.B) {
			f.options.Sandbox = c.sandbox
			var gaps, starts []span
			for b.Loop() {
				gap, start := f.twoJobs(c.cache)
				gaps, starts = append(gaps, gap), append(starts, start)
			}
			report(b, gaps, starts)
		})
	}
}

func (f *fleet) twoJobs(cache []string) (gap, start span) {
	onCard := func(name, script string, artifacts ...string) *config.Stage {
		return &config.Stage{Name: name, Needs: []string{"build"}, GPU: &config.GPUNeed{Count: 1}, Run: script, Artifacts: artifacts, Cache: cache}
	}
	run := f.start(buildStage(), onCard("first", mark+`read -r line <"$shared/hold"; `+mark, "build"), onCard("second", mark+"test -d build/lib"))
	f.work()
	syscall.Sync()
	f.mu.Lock()
	f.claimed = moment{}
	f.mu.Unlock()

	core, events := observer.New(zap.InfoLevel)
	options := f.options
	options.OneShot, options.Logger = false, zap.New(core)
	ctx, stop := context.WithCancel(f.b.Context())
	defer stop()
	done := make(chan error, 1)
	go func() { done <- must.Get(runner.New(options)).Run(ctx) }()
	marked := func() moment {
		must.Get(io.ReadFull(f.signal, []byte{0}))
		return now()
	}

	started := marked()
	must.Eventually(f.b, "the second job's files", func() bool { return events.FilterMessage("job prepared").Len() > 0 })
	syscall.Sync() // as it would be after a script of any length
	must.Get(f.hold.WriteString("\n"))
	ended := marked()
	gap = marked().since(ended)
	must.Eventually(f.b, "both results", func() bool { return events.FilterMessage("job finished").Len() == 2 })
	stop()
	must.OK(f.b, <-done)
	f.passed(run)
	f.mu.Lock()
	defer f.mu.Unlock()
	return gap, started.since(f.claimed)
}
