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

// ownApprovals is what the bot itself last approved. It sets no statuses, so a
// later adoption has no other evidence that the labels are about this head.
type ownApprovals struct {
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

// noteApprovals records when the approvals that the bot wants on a pull request last changed.
func (c *commit) noteApprovals(want []string) {
	v := c.Wording.View
	if v.PullRequest && digest.Update(&c.notes.OwnApprovals.Digest, approvalsDigest(v.Head, v.Base, want)) {
		c.notes.OwnApprovals.At = c.Tx.Now().UTC().Truncate(time.Second)
	}
}

// givesUpRepairs tells whether to leave wrong labels as they are, because they have been put right
// so often that cms-bot must still be running. It counts one more try.
func (c *commit) givesUpRepairs(want []string) bool {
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
	switch cmsBot := h.thread.Policy.CMSBot; {
	case cmsBot == nil:
	case by.ID != h.Repos.People.Pinned(cmsBot.Account):
		h.notes.Repairs = 0
	case !h.thread.ReadOnly() && at.After(h.thread.Repo.AdoptedAt):
		h.Log.Warn("cms-bot has changed a label since the adoption: stop it, or both bots will act on each command",
			zap.String("repository", h.thread.Repo.Name), zap.Int("number", h.thread.ID.Number))
	}
}
