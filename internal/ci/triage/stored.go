package triage

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Save stores the triage of a round, so that later builds do not change what was said of it.
func Save(tx *store.Tx, runID int64, round int, r Report) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return tx.SaveTriage(runID, round, string(text))
}

// OfRun returns the triage of a run's present round. There is none until its thread has heard of the end.
func OfRun(tx *store.Tx, runID int64) (r Report, found bool, err error) {
	text, err := tx.Triage(runID)
	if errors.Is(err, store.ErrNotFound) {
		return r, false, nil
	} else if err != nil {
		return r, false, err
	}
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return r, false, fmt.Errorf("the triage of run %d: %w", runID, err)
	}
	return r, true, nil
}
