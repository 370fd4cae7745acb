// Package outbox sends the bot's writes. A write is enqueued in the transaction that decides
// on it, and sent afterwards: in order, within the write budget, and again after a failure.
package outbox

import (
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/internal/server/metrics"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
)

// Outbox sends the writes of all threads.
type Outbox struct {
	Store   *store.Store
	GitHub  *forge.App
	Gate    gate.Gate
	Config  func() *config.Config
	Links   wording.Links
	Metrics *metrics.Set
	Log     *zap.Logger
	Now     func() time.Time
	// Unpaced turns the write budget off.
	Unpaced bool

	kinds   map[string]registered
	defined definedLabels
}

// Register adds kinds of write. One that is not registered waits, as a newer release's does.
func (o *Outbox) Register(kinds ...AnyKind) {
	if o.kinds == nil {
		o.kinds = map[string]registered{}
	}
	for _, kind := range kinds {
		r := kind.erase()
		o.kinds[r.Name] = r
	}
}

// Lane sends each thread's writes in order.
func (o *Outbox) Lane() lane.Handler {
	return lane.Handler{Kind: store.OutboxLane, Workers: 8, Handle: o.send}
}

// VetoLane sends the checks that take green away, which must not wait behind other writes.
func (o *Outbox) VetoLane() lane.Handler {
	return lane.Handler{Kind: store.VetoLane, Workers: 8, Handle: o.send, MaxDelay: 2 * time.Minute}
}

func (o *Outbox) clientOf(repo store.Repository) *forge.Repo {
	return o.GitHub.Repo(repo.InstallationID, forge.Repository{ID: repo.ID, FullName: repo.Name})
}
