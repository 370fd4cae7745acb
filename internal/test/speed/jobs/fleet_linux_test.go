package jobs

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/agent/runner"
	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

var flavour = config.Flavour{Name: "nvidia_h100", Brand: "nvidia", Arch: "sm_90", QueueDeadline: time.Hour}

// fleet is a queue with durable commits, and the work directory of a runner that is started for one job at a time.
type fleet struct {
	project
	b       *testing.B
	store   *store.Store
	queue   *queue.Queue
	options runner.Options
	// signal is a pipe, to which a script writes a byte to mark a moment, and hold one that it can wait on.
	signal, hold *os.File
	runs         int

	mu sync.Mutex
	// claimed is when a runner's first claim arrived, and finished when its result had been stored.
	claimed, finished moment
}

func newFleet(b *testing.B) *fleet {
	f := &fleet{project: newProject(b), b: b}
	f.store = must.Get(store.Open(b.Context(), filepath.Join(b.TempDir(), "server.db"), store.Options{}))
	f.queue = queue.New(queue.Options{Store: f.store, Gate: gate.Open{}, DataDir: b.TempDir()})
	var serving sync.WaitGroup
	serving.Go(func() { f.queue.Serve(b.Context()) })
	server := httptest.NewServer(f.watch(f.queue.Handler()))
	b.Cleanup(func() {
		server.Close()
		serving.Wait()
		must.OK(b, f.store.Close())
	})
	f.signal, f.hold = f.pipe("signal"), f.pipe("hold")
	f.options = runner.Options{
		Server: server.URL, Token: must.Get(f.queue.CreateToken(b.Context(), queue.TokenSpec{Name: "fleet"})), Name: "node",
		WorkDir: b.TempDir(), LockDir: b.TempDir(), OneShot: true, Slots: 1, SimulatedGPUs: []string{flavour.Name},
		Sandbox: sandbox.Options{Mounts: []string{f.shared}},
	}
	if exec.Command("bwrap", "--unshare-pid", "--ro-bind", "/", "/", "--proc", "/proc", "sh", "-c", "command -v slirp4netns").Run() != nil {
		b.Log("jobs have no sandbox, for want of a working bubblewrap, and slirp4netns")
		f.options.Sandbox = sandbox.Options{Off: true}
	}
	return f
}

func (f *fleet) pipe(name string) *os.File {
	path := filepath.Join(f.shared, name)
	must.OK(f.b, syscall.Mkfifo(path, 0o600))
	file := must.Get(os.OpenFile(path, os.O_RDWR, 0))
	f.b.Cleanup(func() { file.Close() })
	return file
}

func (f *fleet) watch(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		if strings.HasSuffix(r.URL.Path, "/claim") && f.claimed.at.IsZero() {
			f.claimed = now()
		}
		f.mu.Unlock()
		next.ServeHTTP(w, r)
		if strings.HasSuffix(r.URL.Path, "/finish") {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.finished = now()
		}
	}
}

// start queues a run of the pull request.
func (f *fleet) start(stages ...*config.Stage) (id int64) {
	for _, stage := range stages {
		stage.Timeout, stage.QueueDeadline = time.Hour, time.Hour
		stage.Run = "shared=" + sandbox.Quote(f.shared) + "; " + stage.Run
	}
	f.runs++
	repository := ci.Repository{ID: 1, Name: "example/project"}
	spec := ci.NewRunSpec(ci.Owner{Origin: ci.OriginThread, RepositoryID: 1, Number: 1, Sequence: f.runs}, ci.KindTest, &config.Pipeline{Stages: stages},
		ci.Checkout{Repository: repository, CloneURL: f.repository, BaseBranch: "main", BaseSHA: f.base, Heads: []ci.Head{{PullRequest: 1, SHA: f.head}}})
	spec.Flavours = []config.Flavour{flavour}
	must.OK(f.b, f.store.Write(f.b.Context(), func(tx *store.Tx) (err error) {
		id, err = f.queue.Start(tx, spec)
		return err
	}))
	return id
}

// job has the moments of one job. marked is when its script wrote to $shared/signal.
type job struct{ claimed, marked, finished moment }

// work does the next job, and returns once its files are removed. When the script has read
// a line from $shared/hold, all that was written so far is on the disk.
func (f *fleet) work() (j job) {
	f.mu.Lock()
	f.claimed = moment{}
	f.mu.Unlock()
	ctx, stop := context.WithCancel(f.b.Context())
	defer stop()
	done := make(chan error, 1)
	go func() {
		done <- must.Get(runner.New(f.options)).Run(ctx)
		_, _ = f.signal.WriteString(".") // in case the script has given no signal
	}()
	for signal := []byte{0}; signal[0] != '.'; {
		switch must.Get(io.ReadFull(f.signal, signal)); signal[0] {
		case 's':
			syscall.Sync()
			must.Get(f.hold.WriteString("\n"))
		case 'm':
			j.marked = now()
		}
	}
	must.OK(f.b, <-done)
	f.mu.Lock()
	defer f.mu.Unlock()
	j.claimed, j.finished = f.claimed, f.finished
	return j
}

// What a script does to mark a moment, and to have the disk at rest.
const (
	mark  = `printf m >"$shared/signal"; `
	flush = `printf s >"$shared/signal"; read -r line <"$shared/hold"; `
)

// passed returns a run, which must have passed.
func (f *fleet) passed(id int64) ci.Run {
	run := must.Get(store.Get(f.b.Context(), f.store, func(tx *store.Tx) (ci.Run, error) { return f.queue.RunByID(tx, id) }))
	if run.Outcome != ci.OutcomePassed {
		f.b.Fatalf("the run has not passed: %+v", run.Jobs)
	}
	return run
}
