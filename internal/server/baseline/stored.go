package baseline

import (
	"encoding/json"
	"fmt"

	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// SaveTriage stores the triage of a round, so that later builds do not change what was said of it.
func SaveTriage(tx *store.Tx, runID int64, round int, r triage.Report) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return tx.SaveTriage(runID, round, string(text))
}

// TriageOf returns the triage of a run's present round. It is empty until its thread has heard of the end.
func TriageOf(tx *store.Tx, runID int64) (r triage.Report, err error) {
	text, err := tx.Triage(runID)
	if err != nil {
		return r, store.IgnoreNotFound(err)
	}
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return r, fmt.Errorf("the triage of run %d: %w", runID, err)
	}
	return r, nil
}
