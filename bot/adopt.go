package bot

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/cmsbot"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// maxRepairs is how often the same labels are put back after cms-bot may have changed them.
const maxRepairs = 3

// adoptIfDue takes the thread over at its first pass in an adopted repository, whatever letter
// caused that. So a thread that was closed at the time, or that no list showed, is not left behind.
// The letters are then read as usual: the machine passes over what is older than the adoption.
func (p *pass) adoptIfDue(ctx context.Context) error {
	if p.policy != nil && p.policy.CMSBot == nil {
		return p.forgoAdoption()
	}
	if err := checkReloaded(p.policy, p.repo); err != nil || p.policy == nil || !p.awaitsAdoption() {
		return err
	}
	listed, isNew, err := p.readAhead(ctx)
	if err != nil || isNew {
		return err
	}
	thread, err := p.readThread(ctx)
	if errors.Is(err, forge.ErrNotFound) && p.claim.Failures >= triesOfMissing {
		// It was deleted or transferred, and stays silent.
		return nil
	}
	if err != nil {
		return err
	}
	if own, err := p.isOwnIssue(ctx, thread); err != nil || own {
		return err
	}
	if thread.CreatedAt.After(p.repo.AdoptedAt) {
		p.markAdopted()
		return nil
	}
	findings, err := p.takeOver(ctx, thread, p.repo.AdoptedAt, listed)
	if err != nil {
		return err
	}
	p.trail = append(p.trail, cmsbot.StoredAdoption(cmsbot.OfAdoption(thread.HeadSHA, findings))...)
	p.markAdopted()
	// What the bot remembers of the labels is nothing to go by.
	p.notes.forgetShown()
	p.notes.Repaired = ""
	return nil
}

// forgoAdoption is for a repository without cms_bot. A thread that the bot has been in charge of
// is not adopted if cms_bot comes back, as its commands since the adoption would be judged twice.
func (p *pass) forgoAdoption() error {
	if p.silent() || p.stored.Adoption == p.repo.Adoption {
		return nil
	}
	if slices.ContainsFunc(p.letters, func(letter store.Message) bool { return letter.Kind == inbox.KindAdopt }) {
		return errors.New("cms_bot has left the configuration before this thread's turn came: put it back until `pleasetest adopt` has finished")
	}
	p.stored.Adoption = p.repo.Adoption
	return nil
}

// vouched is what the bot itself last approved. It sets no statuses, so a
// later adoption has no other evidence that the labels speak of the head.
type vouched struct {
	Digest string    `json:"digest"`
	At     time.Time `json:"at"`
}

func approvalsDigest(head, base string, names []string) string {
	var approvals []string
	for _, name := range names {
		if name = strings.ToLower(name); strings.HasSuffix(name, "-approved") {
			approvals = append(approvals, name)
		}
	}
	slices.Sort(approvals)
	return digest(append(approvals, head, base)...)
}

// vouch notes the labels that the bot wants on a pull request.
func (c *commitment) vouch(want []string) {
	v := c.words.View
	if v.PullRequest && changeDigest(&c.notes.Vouched.Digest, approvalsDigest(v.Head, v.Base, want)) {
		c.notes.Vouched.At = c.tx.Now().UTC().Truncate(time.Second)
	}
}

// readAhead learns from the waiting letters whether the thread is younger than the adoption,
// and else what it was then and which pushes have been announced.
func (p *pass) readAhead(ctx context.Context) (listed inbox.Adopt, isNew bool, err error) {
	var changes []forge.ThreadEvent
	for _, letter := range p.letters {
		if letter.Kind == inbox.KindAdopt && listed.Head == "" {
			if listed, err = decode[inbox.Adopt](letter.Body); err != nil {
				return listed, false, err
			}
			p.stored.PullRequest = listed.PullRequest
		}
		name, isWebhook := strings.CutPrefix(letter.Kind, inbox.WebhookPrefix)
		if !isWebhook {
			continue
		}
		event, _ := forge.ParseEvent(name, letter.Body) // one that cannot be read is logged in its turn
		if e, ok := event.(forge.ThreadEvent); ok {
			if p.awaitsAdoption() && e.Thread.CreatedAt.After(p.repo.AdoptedAt) {
				return listed, true, nil
			}
			if e.Thread.IsPullRequest {
				changes = append(changes, e)
			}
		}
	}
	// They are read again in their turn, and enter the audit trail then.
	trail := p.trail
	for _, e := range changes {
		if err := p.readThreadEvent(ctx, e); err != nil {
			return listed, false, err
		}
	}
	p.trail = trail
	return listed, false, nil
}

// yieldsLabels tells whether to leave wrong labels as they are, because they have been put right
// so often that cms-bot must still be running. It counts one more try.
func (c *commitment) yieldsLabels(want []string) bool {
	if c.policy.CMSBot == nil {
		return false
	}
	if changeDigest(&c.notes.Repaired, digest(want...)) {
		c.notes.Repairs = 0
		return false
	}
	if c.notes.Repairs++; c.notes.Repairs == maxRepairs+1 {
		c.log.Warn("no longer putting back this thread's labels until they change: is cms-bot still running?",
			zap.String("repository", c.repo.Name), zap.Int("number", c.id.Number))
	}
	return c.notes.Repairs > maxRepairs
}

// doubtLabels notes that someone else has changed a label. Only cms-bot would do so for ever.
func (p *pass) doubtLabels(by forge.User, at time.Time) {
	p.notes.LabelDoubts++
	switch rival := p.policy.CMSBot; {
	case rival == nil:
	case by.ID != p.people.pinned(rival.Account):
		p.notes.Repairs = 0
	case !p.silent() && at.After(p.repo.AdoptedAt):
		p.log.Warn("cms-bot has changed a label since the adoption: stop it, or both bots will act on each command",
			zap.String("repository", p.repo.Name), zap.Int("number", p.id.Number))
	}
}
