package adopt

import (
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/text/digest"
)

// maxRepairs is how often the same labels are put back after cms-bot may have changed them.
const maxRepairs = 3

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
	return digest.Of(append(approvals, head, base)...)
}

// vouch notes the labels that the bot wants on a pull request.
func (c *commit) vouch(want []string) {
	v := c.Words.View
	if v.PullRequest && digest.Update(&c.notes.Vouched.Digest, approvalsDigest(v.Head, v.Base, want)) {
		c.notes.Vouched.At = c.Tx.Now().UTC().Truncate(time.Second)
	}
}

// yieldsLabels tells whether to leave wrong labels as they are, because they have been put right
// so often that cms-bot must still be running. It counts one more try.
func (c *commit) yieldsLabels(want []string) bool {
	if c.Policy.CMSBot == nil {
		return false
	}
	if digest.Update(&c.notes.Repaired, digest.Of(want...)) {
		c.notes.Repairs = 0
		return false
	}
	if c.notes.Repairs++; c.notes.Repairs == maxRepairs+1 {
		c.hook.Log.Warn("no longer putting back this thread's labels until they change: is cms-bot still running?",
			zap.String("repository", c.Repo.Name), zap.Int("number", c.ID.Number))
	}
	return c.notes.Repairs > maxRepairs
}

// OnLabelChange restarts the count of repairs after a person's change. Only cms-bot would go on for ever.
func (h *hook) OnLabelChange(by forge.User, at time.Time) {
	switch rival := h.thread.Policy.CMSBot; {
	case rival == nil:
	case by.ID != h.Repos.People.Pinned(rival.Account):
		h.notes.Repairs = 0
	case !h.thread.ReadOnly() && at.After(h.thread.Repo.AdoptedAt):
		h.Log.Warn("cms-bot has changed a label since the adoption: stop it, or both bots will act on each command",
			zap.String("repository", h.thread.Repo.Name), zap.Int("number", h.thread.ID.Number))
	}
}
