package replay

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/standin"
)

// runners do the jobs through the runner protocol, and watch the queue through
// a handle of their own on the database.
//
// They claim jobs only when a run is to end. A job of another run that is ahead in the queue is held until that run
// ends. Nothing calls the queue's Tick, so no lease or deadline ends a run that the scenario has not ended.
type runners struct {
	store  *store.Store
	queue  *queue.Queue
	client *protocol.Client
	token  string
	// tags and cards are enough for any stage.
	tags  []string
	cards int

	claims int
	held   map[int64]*protocol.Assignment // by job
}

func newRunners(ctx context.Context, database *store.Store, server http.RoundTripper) (*runners, error) {
	r := &runners{store: database, queue: queue.New(queue.Options{Store: database}), cards: 1, held: map[int64]*protocol.Assignment{}}
	var err error
	r.token, err = r.queue.CreateToken(ctx, queue.TokenSpec{Name: "replay", Scope: queue.Scope{Untrusted: true}})
	if err != nil {
		return nil, err
	}
	r.client = protocol.NewClient(publicURL, r.token, server)
	return r, nil
}

func (r *runners) fitTo(configuration *config.Config) {
	tags, cards := standin.Demands(configuration)
	r.tags, r.cards = sortedSet(append(r.tags, tags...)), max(r.cards, cards)
}

func (r *runners) run(ctx context.Context, id int64) (ci.Run, error) {
	return store.Get(ctx, r.store, func(tx *store.Tx) (ci.Run, error) { return r.queue.RunByID(tx, id) })
}

// runs returns every run, oldest first.
func (r *runners) runs(ctx context.Context) (all []ci.Run, err error) {
	err = r.store.Read(ctx, func(tx *store.Tx) error {
		for after := int64(0); ; after = all[len(all)-1].ID {
			page, err := r.queue.RunsAfter(tx, after)
			if all = append(all, page...); err != nil || len(page) < queue.RunsPerPage {
				return err
			}
		}
	})
	return all, err
}

// finish does a run's jobs. Those without an ending pass.
func (r *runners) finish(ctx context.Context, id int64, endings map[int64]jobEnding) error {
	for {
		run, err := r.run(ctx, id)
		if err != nil || run.Ended() {
			return err
		}
		ready := slices.DeleteFunc(run.Jobs, func(job ci.Job) bool {
			return job.State != ci.StateQueued && job.State != ci.StateRunning
		})
		if len(ready) == 0 {
			return fmt.Errorf("run %d has not ended, and has no job to do", id)
		}
		for _, job := range ready {
			if err := r.do(ctx, job, endings[job.ID]); err != nil {
				return fmt.Errorf("job %s: %w", job.Name(), err)
			}
		}
	}
}

func (r *runners) do(ctx context.Context, job ci.Job, end jobEnding) error {
	assignment, err := r.take(ctx, job)
	if err != nil {
		return err
	}
	lease, failure := assignment.Lease, end.log
	results, err := end.read(assignment, job.UsesGPU())
	if err == nil && results.Counts.Tests()+len(results.Numbers)+len(results.Problems) > 0 {
		err = r.client.SendResults(ctx, lease, results)
	}
	if err != nil {
		return err
	}
	if failure == "" {
		return r.client.Finish(ctx, lease, protocol.Result{Outcome: protocol.OutcomePassed, ExitCode: new(0)})
	}
	offset := 0
	for chunk := range slices.Chunk([]byte(failure), protocol.MaxLogChunkBytes) {
		if _, err := r.client.AppendLog(ctx, lease, int64(offset), chunk); err != nil {
			return err
		}
		offset += len(chunk)
	}
	detail := failure[:min(len(failure), protocol.MaxDetailBytes)]
	return r.client.Finish(ctx, lease, protocol.Result{Outcome: protocol.OutcomeFailed, ExitCode: new(1), Detail: strings.TrimSpace(detail)})
}

// take claims jobs until it has the one wanted.
func (r *runners) take(ctx context.Context, job ci.Job) (*protocol.Assignment, error) {
	for {
		// A lease from before the job's present attempt is of no use.
		if held, ok := r.held[job.ID]; ok && held.Attempt >= job.AttemptID {
			delete(r.held, job.ID)
			return held, nil
		}
		assignment, err := r.client.Claim(ctx, r.claimFor(job))
		if err != nil {
			return nil, err
		}
		if assignment == nil {
			return nil, fmt.Errorf("the queue does not hand it out, though it is %s", job.State)
		}
		r.held[assignment.Job] = assignment
	}
}

// claimFor offers new cards each time, which no held job occupies.
func (r *runners) claimFor(job ci.Job) protocol.Claim {
	r.claims++
	id := strconv.Itoa(r.claims)
	claim := protocol.Claim{Runner: "replay", Session: "replay", Key: id, Tags: r.tags, Containers: true, CPUSlotFree: !job.UsesGPU()}
	if job.UsesGPU() {
		claim.Simulated = true
		for card := range r.cards {
			claim.Cards = append(claim.Cards, protocol.Card{ID: id + "." + strconv.Itoa(card), Flavour: job.Flavour})
		}
	}
	return claim
}
