package queue

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// ErrBadPause means that a pause lacks its flavour or its reason.
var ErrBadPause = errors.New("a pause needs a flavour and a reason")

// Pause hands out no more jobs of a flavour. Running ones finish, and queue
// deadlines go on. Whether the flavour is configured is the caller's to check.
func (q *Queue) Pause(tx *store.Tx, flavour, reason, by string) error {
	pause := store.Pause{Flavour: flavourKey(flavour), Reason: safetext.OneLine(reason, protocol.MaxDetailBytes), By: safetext.OneLine(by, maxNameBytes)}
	if pause.Flavour == "" || pause.Reason == "" {
		return ErrBadPause
	}
	if err := tx.SetPause(pause); err != nil {
		return err
	}
	return q.flavourChanged(tx, pause.Flavour)
}

// Resume ends a pause. Without one, the error wraps store.ErrNotFound.
func (q *Queue) Resume(tx *store.Tx, flavour string) error {
	flavour = flavourKey(flavour)
	if err := tx.DeletePause(flavour); err != nil {
		return fmt.Errorf("a pause of %.60q: %w", flavour, err)
	}
	return q.flavourChanged(tx, flavour)
}

func flavourKey(name string) string { return strings.ToLower(safetext.OneLine(name, maxNameBytes)) }

func (q *Queue) flavourChanged(tx *store.Tx, flavour string) error {
	tx.Notify(topicQueue)
	runs, err := tx.RunsNeedingFlavour(flavour)
	if err != nil {
		return err
	}
	for _, run := range runs {
		if err := q.changed(tx, run, false); err != nil {
			return err
		}
	}
	return nil
}
