package jobs

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func buildStage() *config.Stage {
	return &config.Stage{Name: "build", Run: `cp -R "$shared/build" .; ` + flush + mark, Artifacts: []string{"build"}}
}

// BenchmarkStart times a GPU job from its claim to its first instruction. The runner's mirror is up to date.
func BenchmarkStart(b *testing.B) {
	f := newFleet(b)
	packed := filepath.Join(b.TempDir(), "build.tar.zst")
	shell(b, f.shared, `tar c build | zstd -q -3 >"$1"`, packed)
	var ours, tools []span
	for b.Loop() {
		run := f.start(buildStage(), &config.Stage{
			Name: "test", Needs: []string{"build"}, GPU: &config.GPUNeed{Count: 1}, Run: mark + "test -d build/lib",
		})
		f.work()
		syscall.Sync()
		test := f.work()
		f.passed(run)
		ours = append(ours, test.marked.since(test.claimed))
		tools = append(tools, timeTools(b, `git clone -q --shared --no-checkout "$1" project; cd project; git checkout -q --detach "$2"
			git -c user.name=a -c user.email=a@example.org merge -q --no-ff --no-edit "$3"
			zstd -q -d <"$4" | tar x`, f.repository, f.base, f.head, packed))
	}
	report(b, ours, tools)
}

// BenchmarkPack times a job from the end of its script to its result, by when its artifacts are on the server's disk.
func BenchmarkPack(b *testing.B) {
	f := newFleet(b)
	packed := filepath.Join(b.TempDir(), "build.tar.zst")
	var ours, tools []span
	var uploaded int64
	for b.Loop() {
		run := f.start(buildStage())
		build := f.work()
		uploaded = f.passed(run).Jobs[0].ArtifactBytes
		// The only process that ends meanwhile is the script, whose time is not the runner's.
		build.finished.children = build.marked.children
		ours = append(ours, build.finished.since(build.marked))
		must.OK(b, os.RemoveAll(packed))
		tools = append(tools, timeTools(b, `tar c -C "$1" build | zstd -q -3 -T1 >"$2"`, f.shared, packed))
	}
	report(b, ours, tools)
	b.ReportMetric(float64(uploaded)/1e6, "MB")
	b.ReportMetric(float64(must.Get(os.Stat(packed)).Size())/1e6, "tools-MB")
}

// timeTools runs a script in a new directory, with the disk at rest.
func timeTools(b *testing.B, script string, args ...string) span {
	dir := b.TempDir()
	defer os.RemoveAll(dir)
	syscall.Sync()
	began := now()
	shell(b, dir, script, args...)
	return now().since(began)
}

// moment has the CPU time so far of this process, and of the children that have ended.
type moment struct {
	at            time.Time
	own, children time.Duration
}

type span struct{ wall, cpu time.Duration }

func now() moment {
	used := func(who int) time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // only bad arguments fail
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return moment{time.Now(), used(syscall.RUSAGE_SELF), used(syscall.RUSAGE_CHILDREN)}
}

func (m moment) since(earlier moment) span {
	return span{m.at.Sub(earlier.at), m.own - earlier.own + m.children - earlier.children}
}

// report gives medians over the rounds. A ratio is taken within each round, whose two sides met the same load.
func report(b *testing.B, ours, tools []span) {
	median := func(unit string, of func(ours, tools span) float64) {
		var values []float64
		for i := range ours {
			values = append(values, of(ours[i], tools[i]))
		}
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
	}
	b.ReportMetric(0, "ns/op")
	median("ms", func(ours, _ span) float64 { return ours.wall.Seconds() * 1000 })
	median("tools-ms", func(_, tools span) float64 { return tools.wall.Seconds() * 1000 })
	median("ratio", func(ours, tools span) float64 { return ours.wall.Seconds() / tools.wall.Seconds() })
	median("cpu-ratio", func(ours, tools span) float64 { return ours.cpu.Seconds() / tools.cpu.Seconds() })
}
