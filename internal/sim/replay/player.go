package replay

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/bot"
	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/sim/standin"
)

// epoch is when every scenario's world is made, so that a replay repeats itself.
var epoch = time.Date(2026, time.January, 5, 9, 0, 0, 0, time.UTC)

// player plays one scenario, in a world and on a database of its own.
type player struct {
	ctx      context.Context
	scenario *scenario
	options  Options
	// dir holds all the scenario's files.
	dir     string
	world   *world
	server  server
	runners *runners
	// fleet is nil unless the scripts are run.
	fleet *fleet
	// thread is nil until it is opened.
	thread *fakegithub.Thread

	clock      clock
	nextStepAt time.Time
	webhooks   webhookQueue

	// traces has one entry for each step begun.
	traces []trace
	seen   seen
	// step and faults gather what the present step brings.
	step   *StepResult
	faults faults

	cleanups []func() error
}

// trace is what later steps may need to know of a step.
type trace struct {
	// written is the id of the comment or review.
	written int64
	head    string
	// run and precheck are the ids of the last runs that the step asked for.
	run, precheck int64
}

// faults are errors that fail a step without ending the scenario. The stand-in's goroutines add to them too.
type faults struct {
	mu       sync.Mutex
	messages []string
}

func (f *faults) add(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil && !slices.Contains(f.messages, err.Error()) {
		f.messages = append(f.messages, err.Error())
	}
}

func (f *faults) take() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	messages := f.messages
	f.messages = nil
	return messages
}

func (p *player) trace() *trace    { return &p.traces[len(p.traces)-1] }
func (p *player) note(text string) { p.step.notes = append(p.step.notes, text) }

// play returns the steps that were played, and the error that kept it from playing the rest.
func play(ctx context.Context, s *scenario, options Options) (steps []StepResult, err error) {
	p := newPlayer(ctx, s)
	defer func() { err = errors.Join(err, p.close()) }()
	if err := p.setUp(options); err != nil {
		return nil, err
	}
	return p.playSteps()
}

func newPlayer(ctx context.Context, s *scenario) *player {
	return &player{ctx: ctx, scenario: s, step: &StepResult{}, seen: seen{runs: map[int64]runProgress{}, jobRounds: map[int64]int{}, searches: map[search]bool{}}}
}

func (p *player) close() (err error) {
	for _, cleanup := range slices.Backward(p.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

func (p *player) setUp(options Options) (err error) {
	p.options = options
	if p.dir, err = standin.TempDir("pleasetest-replay-"); err != nil {
		return err
	}
	p.cleanups = append(p.cleanups, func() error { return sandbox.RemoveTree(p.dir) })
	p.clock.set(epoch)
	if p.world, err = startWorld(p.scenario, options, filepath.Join(p.dir, "github"), p.clock.Now); err != nil {
		return err
	}
	p.cleanups = append(p.cleanups, func() error { p.world.github.Close(); return nil })
	if err := p.world.populate(); err != nil {
		return err
	}
	p.clock.set(epoch.Add(24 * time.Hour))
	p.world.install()
	if err := p.startServer(options); err != nil {
		return err
	}
	if options.Execute {
		if p.fleet, err = startFleet(&p.server, p.dir, p.runners.token, options.Container); err != nil {
			return err
		}
		p.cleanups = append(p.cleanups, p.fleet.stop)
		if options.project != nil {
			p.fleet.template.Local = options.project.Supply(p.world.policy.Name)
		}
	}
	if err := p.fitTo(options.Config); err != nil {
		return err
	}
	return p.warmUp()
}

func (p *player) startServer(options Options) error {
	location, drop, err := store.Scratch(p.ctx, options.database())
	if err != nil {
		return err
	}
	p.cleanups = append(p.cleanups, func() error { drop(); return nil })
	if err := p.replaceSecrets(options.Config); err != nil {
		return err
	}
	p.cleanups = append(p.cleanups, p.server.stop)
	github := p.world.github
	p.server.options = bot.Options{
		Config: options.Config, Database: location, DataDir: filepath.Join(p.dir, "data"), PublicURL: publicURL,
		GitHubURL: github.URL(), AppID: github.AppID(), PrivateKey: fakegithub.AppKeyPEM(), WebhookSecret: []byte(github.WebhookSecret()),
		Logger: zap.NewNop(), Clock: p.clock.Now, Unpaced: true, Volatile: true, NoInvestigations: !options.Execute,
	}
	if err := p.server.start(p.ctx); err != nil {
		return err
	}
	database, err := store.Open(p.ctx, location, store.Options{Clock: p.clock.Now, Volatile: true})
	if err != nil {
		return err
	}
	p.cleanups = append(p.cleanups, database.Close)
	p.runners, err = newRunners(p.ctx, database, &p.server)
	return err
}

// warmUp sweeps as a starting server does. Any runs that this starts, on the
// other pull requests or the base, pass or are executed, so that the scenario finds an empty queue.
func (p *player) warmUp() error {
	p.nextStepAt = p.clock.Now().Add(defaultGap)
	if err := p.sweep(); err != nil {
		return err
	}
	runs, err := p.runners.runs(p.ctx)
	if err != nil {
		return err
	}
	for _, run := range runs {
		if err := p.runners.finish(p.ctx, run.ID, nil); err != nil {
			return err
		}
	}
	if len(runs) > 0 {
		if err := p.runUntilIdle(); err != nil {
			return err
		}
	}
	p.countRequests(false)
	p.seen.activities = len(p.world.github.Activities(0))
	return nil
}

func (p *player) playSteps() (results []StepResult, err error) {
	steps := p.scenario.Steps.V
	for i, s := range steps {
		gap := defaultGap
		if i+1 < len(steps) {
			gap = steps[i+1].gap()
		}
		p.clock.set(p.nextStepAt)
		p.nextStepAt = p.nextStepAt.Add(gap)
		if err := p.playStep(s); err != nil {
			for _, fault := range p.faults.take() {
				err = fmt.Errorf("%w; %s", err, fault)
			}
			return results, &stepError{i, s.Line, err}
		}
		results = append(results, *p.step)
	}
	return results, nil
}

func (p *player) playStep(s *step) error {
	p.traces, p.step = append(p.traces, trace{}), &StepResult{line: s.Line, action: s.action.String(), observation: blankObservation()}
	// A step with real jobs may see several runs from their start to their result.
	catchesUp := len(p.webhooks.late) > 0 || p.fleet != nil
	if p.fleet != nil {
		// Time has passed, and the server would take the runners for gone.
		if _, err := p.fleet.round(p.ctx); err != nil {
			return err
		}
	}
	if err := s.action.do(p); err != nil {
		return err
	}
	if err := p.deliverStep(s.Deliver.V); err != nil {
		return err
	}
	p.countRequests(true)
	p.observeThread(s)
	p.observeWrites(catchesUp)
	if err := p.observeRuns(); err != nil {
		return err
	}
	p.step.faults, p.step.unmet = p.faults.take(), s.Expect.compare(&p.step.observation)
	return nil
}

// stepError is why a step could not be played.
type stepError struct {
	index, line int
	err         error
}

func (e *stepError) Error() string { return fmt.Sprintf("step %d: %v", e.index, e.err) }
func (e *stepError) Unwrap() error { return e.err }
