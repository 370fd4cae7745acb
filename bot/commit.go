package bot

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/cmsbot/shadow"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/listing"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/labels"
)

// minimumSleep keeps a thread whose wait is already over from spinning.
const minimumSleep = 2 * time.Second

// notes are what the bot keeps beside a thread's state. They are stored data.
type notes struct {
	// These are digests of the desired state that was last put in the outbox.
	Labels string `json:"labels,omitempty"`
	Check  string `json:"check,omitempty"`
	Status string `json:"status,omitempty"`
	// Substance is Status without the progress of jobs.
	Substance string    `json:"substance,omitempty"`
	StatusAt  time.Time `json:"status_at,omitzero"`
	// The doubts count the times that someone else changed what the bot shows.
	LabelDoubts  int `json:"label_doubts,omitempty"`
	StatusDoubts int `json:"status_doubts,omitempty"`
	// Repairs counts the times in a row that the labels with the digest Repaired were put back, where cms-bot may undo that.
	Repairs  int    `json:"repairs,omitempty"`
	Repaired string `json:"repaired,omitempty"`
	// Altered is a digest of the wrong status texts that the last listing showed.
	Altered string `json:"altered,omitempty"`
	// Listed is a digest of what the lists of pull requests were last given.
	Listed string `json:"listed,omitempty"`

	// Unanswered is set if the last pass ended with a need.
	Unanswered bool `json:"unanswered,omitempty"`
	// Returned keeps the repair after an absence from merging: a command written meanwhile, such as `assign` or `close`, is not acted on.
	Returned bool `json:"returned,omitempty"`

	// RestoredAt is the last restore of the database that the thread has been told of.
	RestoredAt time.Time `json:"restored_at,omitzero"`
	// MergeQueue is the branch in whose queue it stands.
	MergeQueue string `json:"merge_queue,omitempty"`

	Following following `json:"following,omitzero"`

	MergeOwed bool      `json:"merge_owed,omitempty"`
	Urgent    bool      `json:"urgent,omitempty"`
	Watching  []string  `json:"watching,omitempty"`
	WakeAt    time.Time `json:"wake_at,omitzero"`

	Shadow  shadow.Watch `json:"shadow,omitzero"`
	Vouched vouched      `json:"vouched,omitzero"`
}

// commitment is the transaction that ends a pass. It works on its own copy of
// the notes, because it may be run twice.
type commitment struct {
	*pass
	tx    *store.Tx
	notes notes
	words wording.Thread
	// silenced is set if the repository fell silent during the pass, and
	// beforeAdoption while one of the silentEffects is carried out.
	silenced, beforeAdoption bool
}

// commit stores the facts, the new state, the new jobs and the writes owed, all or nothing.
func (p *pass) commit(tx *store.Tx, view labels.View, failure error) error {
	if err := tx.Renew(p.claim, p.lease()); err != nil {
		return err
	}
	c := &commitment{pass: p, tx: tx, notes: p.notes, words: wording.Thread{
		Repo: p.repo.Name, Number: p.id.Number, View: view, Policy: p.policy, Links: p.links,
		Runs: map[int]queue.Run{}, Triage: map[int]triage.Report{},
	}}
	steps := []func() error{c.checkSilence, c.findTwins, c.setUrgent, c.saveTriage, c.carryOut, c.recordExternal, c.show, c.queueToMerge, c.follow, c.list, c.compare, c.save}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	if p.config.Load().Fingerprint != p.cfg.Fingerprint {
		// The reload may have looked for threads to redraw before this one was stored.
		if err := inbox.Wake(tx, p.id); err != nil {
			return err
		}
	}
	return p.release(tx, failure)
}

// commitUnserved drops the letters of a repository that the configuration does not name,
// or that the App has left. It shelves those whose news GitHub could not tell again.
func (p *pass) commitUnserved(tx *store.Tx) error {
	if err := tx.Renew(p.claim, p.lease()); err != nil {
		return err
	}
	for _, letter := range p.letters {
		var err error
		switch letter.Kind {
		case inbox.KindWriteDropped:
			err = tx.DeferMessage(p.id, letter.Kind, nil)
		case inbox.KindRunEnded:
			err = errors.Join(tx.DeferMessage(p.id, inbox.KindWriteDropped, nil), tx.DeferMessage(p.id, letter.Kind, letter.Body))
		}
		if err != nil {
			return err
		}
	}
	if p.seenState != "" {
		if err := p.tellWatchers(tx, p.seenState); err != nil {
			return err
		}
	}
	return p.release(tx, nil)
}

func (p *pass) release(tx *store.Tx, failure error) error {
	if err := tx.AckMessages(p.letters); err != nil {
		return err
	}
	next, err := tx.NextMessageDue(p.id)
	if err != nil {
		return err
	}
	end := store.Ending{DueAt: next}
	switch {
	case failure != nil:
		end = p.failedEnding(p.claim, failure, tx.Now())
		if !end.Parked && !next.IsZero() && next.Before(end.DueAt) {
			end.DueAt = next
		}
	case p.need != nil:
		end.DueAt = tx.Now()
	}
	return tx.Release(p.claim, end)
}

func (p *pass) tellWatchers(tx *store.Tx, state labels.ThreadState) error {
	for _, name := range slices.Compact([]string{strings.ToLower(p.repo.Name), strings.ToLower(p.repo.PolicyName)}) {
		if err := inbox.TellWatchers(tx, commands.Ref{Repo: name, Number: p.id.Number}, state); err != nil {
			return err
		}
	}
	return nil
}

// findTwins finds the open pull requests with this one's head, and has those
// that gain or lose a twin redraw their check.
func (c *commitment) findTwins() error {
	view := c.words.View
	was, now := "", ""
	if c.stored.Open {
		was = c.stored.Head
	}
	if view.State == labels.Open {
		now = view.Head
	}
	for _, head := range slices.Compact([]string{was, now}) {
		if head == "" {
			continue
		}
		twins, err := c.tx.OpenWithHead(c.id.RepositoryID, head)
		if err != nil {
			return err
		}
		twins = slices.DeleteFunc(twins, func(number int) bool { return number == c.id.Number })
		if head == now {
			c.words.Twins = twins
		}
		for _, number := range twins {
			if was != now {
				err = errors.Join(err, inbox.Wake(c.tx, store.ThreadID{RepositoryID: c.id.RepositoryID, Number: number}))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *commitment) setUrgent() error {
	urgent := c.words.View.Urgent
	if urgent == c.notes.Urgent {
		return nil
	}
	c.notes.Urgent = urgent
	return c.queue.SetUrgent(c.tx, c.id.RepositoryID, c.id.Number, urgent)
}

// follow arranges for the thread to hear of others, for others to hear of it, and for its timer.
func (c *commitment) follow() error {
	view := c.words.View
	var watching []string
	for _, ref := range view.Watching {
		watching = append(watching, ref.String())
	}
	if !slices.Equal(watching, c.notes.Watching) {
		c.notes.Watching = watching
		if err := c.tx.SetWatches(c.id, watching); err != nil {
			return err
		}
	}
	changed := c.stored.State == "" || c.stored.Open != (view.State == labels.Open) || c.seenState != ""
	if view.PullRequest && changed {
		if err := c.tellWatchers(c.tx, view.State); err != nil {
			return err
		}
	}
	return c.wakeAt(view.WakeAt)
}

// wakeAt makes sure of a tick no later than at, unless that is zero.
func (c *commitment) wakeAt(at time.Time) error {
	now := c.tx.Now()
	if at.IsZero() {
		return nil
	}
	if !at.After(now) {
		at = now.Add(minimumSleep)
	}
	if pending := c.notes.WakeAt; pending.After(now) && !pending.After(at) {
		return nil
	}
	c.notes.WakeAt = at
	return c.tx.EnqueueMessage(c.id, inbox.KindTick, nil, at)
}

// list keeps the lists of open pull requests current, and writes nothing while they are.
func (c *commitment) list() error {
	entry, listed := listing.Of(c.words)
	switch {
	case listed && changeDigest(&c.notes.Listed, digest(entry.Summary, entry.Author, strings.Join(entry.Lists, "\n"))):
		return c.tx.ListPull(c.id, entry)
	case !listed && changeDigest(&c.notes.Listed, ""):
		return c.tx.UnlistPull(c.id)
	}
	return nil
}

func (c *commitment) save() error {
	for _, entry := range c.trail {
		if err := c.tx.AddFact(c.id, entry.Kind, entry.Body); err != nil {
			return err
		}
	}
	c.notes.Unanswered = c.need != nil
	state, stateErr := c.state.MarshalJSON()
	notes, notesErr := json.Marshal(c.notes)
	if err := errors.Join(stateErr, notesErr); err != nil {
		return err
	}
	thread, view := c.stored, c.words.View
	thread.ID, thread.PullRequest, thread.Open, thread.Head = c.id, view.PullRequest, view.State == labels.Open, view.Head
	thread.State, thread.Notes = string(state), string(notes)
	thread.RenderedUnder = c.cfg.Fingerprint
	if !c.listedAt.IsZero() && !c.readAt.IsZero() {
		// What happened between the two reads may be in neither.
		thread.ListedAt = slices.MinFunc([]time.Time{c.listedAt, c.readAt}, time.Time.Compare)
	}
	if thread == c.stored {
		return nil
	}
	return c.tx.SaveThread(thread)
}
