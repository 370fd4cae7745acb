package bot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/history"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

const (
	// lettersPerPass bounds the memory that one pass takes.
	lettersPerPass = 100
	// needsPerPass makes a thread with a long backlog commit now and then.
	needsPerPass = 200
	// triesOfMissing is how often a thread that GitHub does not know is asked for.
	triesOfMissing = 5
)

// pass is one turn on a thread's inbox: letters become facts, the facts are
// applied, and one transaction stores all that follows.
type pass struct {
	*Bot
	claim store.Claim
	id    store.ThreadID
	// merging is set if the sender of a merge takes this pass.
	merging bool
	// dryRun is set if the pass only looks, and will not be committed.
	dryRun bool
	// startedAt is the database's time at the start of the pass.
	startedAt, localStart time.Time

	repo   store.Repository
	policy *config.Repository
	// cfg is the configuration that the whole pass goes by.
	cfg     *config.Config
	letters []store.Message
	stored  store.Thread
	notes   notes
	// restoredAt is the database's last restore, and firstToMerge the thread's place in its merge queue.
	restoredAt   time.Time
	firstToMerge bool
	// begun is set once the state has been told of those, and of a new configuration.
	begun bool
	// unreadable is set if GitHub has kept failing to tell what the thread needs.
	unreadable bool

	state   labels.State
	need    labels.Need
	effects []labels.Effect
	trail   []store.Fact
	triaged []triaged
	// silentEffects is how many of the effects came before the thread's adoption.
	silentEffects int
	// externals are the runs that Jenkins carries out, and statuses those read, by commit.
	externals       []*externalRun
	externalsLoaded bool
	statuses        map[string]commitStatuses
	// seenState is that of the last snapshot, which watchers may want to hear.
	seenState labels.ThreadState
	// readLabels are those that a full read showed, if there was one.
	readLabels []string
	// readAt and listedAt are GitHub's times at the reads of the thread and of its comments.
	readAt, listedAt time.Time
	// met holds the ids of the accounts seen in this pass, by lower-case login.
	met map[string]int64
}

// mergeTurn marks a pass taken by the sender of a merge, with the facts that it brings.
type mergeTurn struct{ facts []labels.Fact }

// reconcile takes a pass over a claimed thread, and returns the view that it committed.
func (b *Bot) reconcile(ctx context.Context, claim store.Claim, merge *mergeTurn) (labels.View, error) {
	p := &pass{Bot: b, claim: claim, id: claim.Thread, merging: merge != nil, met: map[string]int64{}}
	if err := b.store.Read(ctx, p.load); err != nil {
		return labels.View{}, err
	}
	fetching, stop := b.keepClaim(ctx, claim)
	defer stop()
	if err := p.adoptIfDue(fetching); err != nil {
		return labels.View{}, fmt.Errorf("adopting: %w", err)
	}
	for _, letter := range p.letters {
		if err := p.read(fetching, letter); err != nil {
			return labels.View{}, fmt.Errorf("%s: %w", letter.Kind, err)
		}
	}
	if p.policy == nil {
		stop()
		return labels.View{}, b.store.Write(ctx, p.commitUnserved)
	}
	if err := p.takeAsFound(fetching); err != nil {
		return labels.View{}, fmt.Errorf("taking it as found: %w", err)
	}
	if len(p.letters) == 0 || p.notes.Unanswered {
		// The tick brings back the unanswered need, which not every letter does.
		p.apply(labels.Tick{})
	}
	if merge != nil {
		for _, fact := range merge.facts {
			p.apply(fact)
		}
	}
	// What has been learnt is committed even if GitHub fails to tell the rest.
	failure := p.fetchNeeds(fetching)
	if err := p.followRuns(fetching); err != nil {
		failure = err
	}
	stop()
	p.unreadable = failure != nil && claim.Failures >= triesOfMissing
	if p.unreadable && errors.Is(failure, forge.ErrNotFound) {
		b.log.Warn("GitHub does not have what this thread needs; waiting for its next event",
			zap.String("repository", p.repo.Name), zap.Int("number", p.id.Number), zap.Error(failure))
		failure, p.need = nil, nil
	}
	view := p.state.View(p.policy)
	if err := b.store.WriteRepeatable(ctx, func(tx *store.Tx) error { return p.commit(tx, view, failure) }); err != nil {
		return labels.View{}, err
	}
	p.logAnswers()
	if failure != nil {
		return labels.View{}, errReleased{failure}
	}
	if p.need != nil {
		view.MergeDue = false
	}
	return view, nil
}

func (p *pass) load(tx *store.Tx) (err error) {
	p.startedAt, p.localStart = tx.Now(), p.Bot.now()
	if p.letters, err = tx.DueMessages(p.id, lettersPerPass); err != nil {
		return err
	}
	if p.repo, err = tx.Repository(p.id.RepositoryID); err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	p.cfg = p.config.Load()
	p.policy = policyUnder(p.cfg, p.repo)
	if p.restoredAt, err = tx.RestoredAt(); err != nil {
		return err
	}
	if p.stored, err = tx.Thread(p.id); errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	err = errors.Join(p.state.UnmarshalJSON([]byte(p.stored.State)), json.Unmarshal([]byte(p.stored.Notes), &p.notes))
	if err != nil || p.notes.MergeQueue == "" {
		return err
	}
	first, err := tx.FirstToMerge(p.id.RepositoryID, p.notes.MergeQueue)
	p.firstToMerge = first == p.id.Number
	return err
}

// begin applies what has changed around the thread, before any letter can be judged without it.
func (p *pass) begin() {
	p.begun = true
	known := p.stored.State != ""
	if known && p.stored.RenderedUnder != p.cfg.Fingerprint {
		p.apply(labels.Reloaded{})
	}
	if p.restoredAt.After(p.notes.RestoredAt) {
		if p.notes.RestoredAt = p.restoredAt; known {
			p.notes.forgetShown()
		}
		p.apply(labels.Restored{At: p.restoredAt})
	}
	if known && p.policy.Merge.FreshFor == 0 && p.policy.Merge.Automatic {
		p.apply(labels.MergeSlot{First: p.firstToMerge})
	}
}

// now is the database's time, without asking it again.
func (p *pass) now() time.Time { return p.startedAt.Add(p.Bot.now().Sub(p.localStart)) }

func (p *pass) apply(fact labels.Fact) {
	if !p.begun {
		p.begin()
	}
	result := labels.Apply(p.state, fact, p.policy, p.now())
	// A reload asks only for what it needs itself.
	if _, reloaded := fact.(labels.Reloaded); !reloaded || result.Need != nil {
		p.need = result.Need
	}
	stateChange, changed := history.OfStateChange(fact, p.state.ThreadState(), result.State.ThreadState())
	p.state = result.State
	p.effects = append(p.effects, result.Effects...)
	p.trail = append(p.trail, auditEntries(fact, result.Effects, p.policy)...)
	if changed {
		p.trail = append(p.trail, stateChange.Stored())
	}
}

func (p *pass) fetchNeeds(ctx context.Context) error {
	for range needsPerPass {
		if p.need == nil {
			return nil
		}
		fact, err := p.fetch(ctx, p.need)
		if err != nil {
			return err
		}
		p.apply(fact)
	}
	return nil
}

func (p *pass) client() *forge.Repo { return p.clientOf(p.repo) }

func (b *Bot) clientOf(repo store.Repository) *forge.Repo {
	return b.github.Repo(repo.InstallationID, forge.Repository{ID: repo.ID, FullName: repo.Name})
}

func (p *pass) logAnswers() {
	for _, effect := range p.effects {
		if a, ok := effect.(labels.Answer); ok && a.Command.Kind != "" {
			p.metrics.commands.WithLabelValues(string(a.Command.Kind), string(a.Verdict)).Inc()
			p.log.Info("command", zap.String("repository", p.repo.Name), zap.Int("number", p.id.Number),
				zap.String("by", a.To.Login), zap.String("command", string(a.Command.Kind)),
				zap.String("verdict", string(a.Verdict)), zap.String("why", a.Why))
		}
	}
}
