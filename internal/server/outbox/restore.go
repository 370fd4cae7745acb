package outbox

import (
	"errors"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/upkeep"
)

// AfterRestore treats each write that waited at the backup as its kind says.
func (o *Outbox) AfterRestore(tx *store.Tx, restore *upkeep.Restore) error {
	writes, err := tx.MarkAllTried()
	for _, w := range writes {
		kind, known := o.kinds[w.Kind]
		if kind.AfterRestore == Resend {
			continue
		}
		if known {
			err = errors.Join(err, kind.onRestoreDrop(tx, w.Write, upkeep.MayBeDone))
		}
		if kind.AfterRestore == DropAndReport {
			repo, _ := tx.Repository(w.Thread.RepositoryID)
			restore.Report(zap.String("repository", repo.Name), zap.Int("number", w.Thread.Number), zap.String("write", w.Kind), zap.String("body", w.Body))
		}
		if err = errors.Join(err, tx.AckWrite(w.Write)); w.Thread.Number != 0 {
			restore.Reread(w.Thread)
		}
	}
	return err
}
