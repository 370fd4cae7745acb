package outbox

import (
	"context"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// SendTimeout is the longest that a write may take. A short lease shortens it.
const SendTimeout = 20 * time.Second

// Sender is a worker that holds one thread's outbox, or its veto. A Kind's Send works through it.
type Sender struct {
	Thread store.ThreadID
	Repo   store.Repository
	Policy *config.Repository
	Client *forge.Repo
	Claim  *lane.Claim
	// OnAck, if Send sets it, commits together with the write's removal.
	OnAck func(*store.Tx) error

	outbox      *Outbox
	shown       shown
	pullRequest bool
	// write is the one being sent, as it was before this worker tried it.
	write store.Write
	// renewedAt is this machine's time just before the claim was last renewed for a write.
	renewedAt time.Time
	// mergingHead is the commit that this worker has made green for a merge that has not happened.
	mergingHead string
	// withheld are the kinds of write that wait for a permission, and missingPermission says for which.
	withheld          []string
	missingPermission error
	contentWait       contentWait
}

// shown is what the outbox knows to be on GitHub. It is stored data.
type shown struct {
	// Labels are all those on the thread, and Placed those that the bot put there.
	Labels       []string `json:"labels,omitempty"`
	Placed       []string `json:"placed,omitempty"`
	LabelRereads int      `json:"label_doubts,omitempty"`

	StatusID int64 `json:"status_id,omitempty"`
	// Status is a digest of the last write to that comment, if GitHub is known to have taken it.
	Status string `json:"status,omitempty"`

	// CheckID is an unfinished check run on CheckHead from schema 8. Later ones are in store.Check.
	CheckID     int64     `json:"check_id,omitempty"`
	CheckHead   string    `json:"check_head,omitempty"`
	CheckShared bool      `json:"check_shared,omitempty"`
	CheckAt     time.Time `json:"check_at,omitzero"`

	// Revert is the pull request that the bot opened to revert this one.
	Revert int `json:"revert,omitempty"`

	TooSoon tooSoon `json:"too_soon,omitzero"`

	// Reactions are the newest ones, so that a later verdict can replace them.
	Reactions []shownReaction `json:"reactions,omitempty"`
}

type shownReaction struct {
	CommentID int64  `json:"comment_id"`
	ID        int64  `json:"id"`
	Content   string `json:"content"`
}

// Tried tells whether an earlier try at the current write may have reached its destination.
func (s *Sender) Tried() bool { return s.write.Tried }

// Call makes one writing call that creates no content. The write is marked as tried and the claim renewed
// first, and the call ends before the claim can.
func (s *Sender) Call(ctx context.Context, call func(context.Context) error) error {
	return s.call(ctx, otherCost, call)
}

// Create is Call for a new comment or issue, for which GitHub has a far lower limit.
func (s *Sender) Create(ctx context.Context, call func(context.Context) error) error {
	return s.call(ctx, contentCost, call)
}

func (s *Sender) call(ctx context.Context, c cost, call func(context.Context) error) error {
	if err := s.reserve(ctx, c); err != nil {
		return err
	}
	return s.CallReserved(ctx, call)
}

// CallReserved is Call for a write whose budget has been reserved. Its timeout counts from before the claim's renewal,
// however long that took to commit: a call made later could land after the lane's next holder had looked for it.
func (s *Sender) CallReserved(ctx context.Context, call func(context.Context) error) error {
	timeout := min(SendTimeout, s.Claim.Lease()*2/3)
	if time.Since(s.renewedAt) > timeout/10 {
		if err := s.commit(ctx, func(*store.Tx) error { return nil }); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithDeadline(ctx, s.renewedAt.Add(timeout))
	defer cancel()
	err := call(ctx)
	s.noticeLimit(ctx, err)
	return err
}

func (s *Sender) reserve(ctx context.Context, c cost) error {
	return s.commit(ctx, func(tx *store.Tx) error { return s.spend(tx, c) })
}

// commit runs work in the transaction that renews the claim before a write.
func (s *Sender) commit(ctx context.Context, work func(*store.Tx) error) error {
	s.renewedAt = time.Now()
	return s.Claim.Commit(ctx, work)
}
