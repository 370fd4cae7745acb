package replay

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/agent/runner"
	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/protocol"
)

// fleet is the real runners of one scenario.
//
// They take turns, in a fixed order, and one job runs at a time. So a scenario plays the same way each time, and all
// jobs can have one workspace, as they do in a sandbox: a build tree holds its own path.
type fleet struct {
	server *server
	dir    string
	// template is what all runners have in common.
	template runner.Options
	members  []*member
	byName   sync.Map
	// tags are those of every runner.
	tags []string

	// ctx ends when the fleet stops, or with the error of a runner that has given up.
	ctx     context.Context
	cancel  context.CancelCauseFunc
	running sync.WaitGroup
	front   *http.Server
}

// member is a runner, as the fleet's front knows it. The runner's poll receives from both channels, but only while it has no job.
type member struct {
	name  string
	turns chan turn
	idle  chan struct{}
}

// turn lets a runner claim one job.
type turn struct {
	tags   []string
	result chan turnResult
}

type turnResult struct {
	took bool
	err  error
}

func startFleet(s *server, dir, token, container string) (*fleet, error) {
	workspace := filepath.Join(dir, "workspace")
	if err := os.Mkdir(workspace, 0o700); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("the jobs report over loopback: %w", err)
	}
	f := &fleet{server: s, dir: dir, template: runner.Options{
		Server: "http://" + listener.Addr().String(), Token: token,
		Sandbox: sandbox.Options{Off: true, AsIfOn: true, Container: container}, Workspace: workspace, SharesWorkspace: true,
	}}
	f.ctx, f.cancel = context.WithCancelCause(context.Background())
	routes := http.NewServeMux()
	routes.HandleFunc(protocol.RouteClaim, f.serveClaim)
	routes.Handle("/", s)
	f.front = &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}
	go func() { _ = f.front.Serve(listener) }() // it ends only by stop
	return f, nil
}

// stop returns when the runners and their jobs have ended.
func (f *fleet) stop() error {
	f.cancel(nil)
	f.running.Wait()
	return f.front.Close()
}

// fitTo starts the runners that a configuration calls for, and that are not there yet.
func (f *fleet) fitTo(configuration *config.Config, tags []string) error {
	f.tags = tags
	problems := []error{f.add("cpu", 1)}
	for _, flavour := range configuration.GPUs.Flavours {
		problems = append(problems, f.add(flavour.Name+"-a", 0, flavour.Name), f.add(flavour.Name+"-b", 0, flavour.Name))
	}
	return errors.Join(problems...)
}

func (f *fleet) add(name string, slots int, cards ...string) error {
	m := &member{name: name, turns: make(chan turn), idle: make(chan struct{})}
	if _, known := f.byName.LoadOrStore(name, m); known {
		return nil
	}
	options := f.template
	options.Name, options.Slots, options.SimulatedGPUs, options.WorkDir = name, slots, cards, filepath.Join(f.dir, "runners", name)
	agent, err := runner.New(options)
	if err != nil {
		return err
	}
	f.members = append(f.members, m)
	f.running.Go(func() {
		if err := agent.Run(f.ctx); err != nil {
			f.cancel(fmt.Errorf("the runner %s stopped: %w", name, err))
		}
	})
	return nil
}

// round gives each runner a turn, and tells whether any has done a job.
func (f *fleet) round(ctx context.Context) (worked bool, err error) {
	for _, m := range f.members {
		t := turn{f.tags, make(chan turnResult, 1)}
		if err := send(ctx, f.ctx, m.turns, t); err != nil {
			return worked, err
		}
		result := <-t.result
		if result.took {
			worked, result.err = true, send(ctx, f.ctx, m.idle, struct{}{})
		}
		if result.err != nil {
			return worked, result.err
		}
	}
	return worked, nil
}

func send[T any](scenario, fleet context.Context, to chan<- T, value T) error {
	select {
	case to <- value:
		return nil
	case <-scenario.Done():
		return scenario.Err()
	case <-fleet.Done():
		return context.Cause(fleet)
	}
}

// serveClaim holds a runner's poll, and shows it to the server only when it is that runner's turn.
func (f *fleet) serveClaim(w http.ResponseWriter, r *http.Request) {
	claim, err := protocol.ReadMessage[protocol.Claim](r)
	if err != nil {
		protocol.WriteError(w, err)
		return
	}
	// Nothing comes from a nil channel.
	m := &member{}
	if known, ok := f.byName.Load(claim.Runner); ok && isIdle(claim) {
		m = known.(*member)
	}
	for timeout := time.After(time.Duration(claim.Wait)); ; {
		select {
		case <-m.idle:
		case t := <-m.turns:
			claim.Tags = t.tags
			assignment, err := f.claim(r.Context(), claim)
			t.result <- turnResult{assignment != nil, err}
			if assignment != nil {
				protocol.WriteMessage(w, *assignment)
				return
			}
		case <-timeout:
			w.WriteHeader(http.StatusNoContent)
			return
		case <-r.Context().Done():
			return
		}
	}
}

func (f *fleet) claim(ctx context.Context, claim protocol.Claim) (*protocol.Assignment, error) {
	claim.Wait, claim.Prepares = 0, 0
	assignment, err := protocol.NewClient(publicURL, f.template.Token, f.server).Claim(context.WithoutCancel(ctx), claim)
	if err != nil {
		return nil, fmt.Errorf("the runner %s asked for a job: %w", claim.Runner, err)
	}
	return assignment, nil
}

// isIdle relies on a runner with a fixed workspace offering nothing until it is done with it.
func isIdle(claim protocol.Claim) bool {
	return claim.Wait > 0 && (claim.CPUSlotFree || len(claim.Cards) > 0 && !claim.Cards[0].Busy)
}
