package history

import (
	"math"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

// Pruned stands for the entries that retention has deleted.
const Pruned Action = "pruned"

// KeptForEver returns the stored facts that outlast a thread's history, newest first: who signed, and who merged.
func KeptForEver(tx *store.Tx, id store.ThreadID) ([]store.Fact, error) {
	if err := tx.AddFact(id, factKind, Entry{Action: Pruned}.Stored().Body); err != nil {
		return nil, err
	}
	entries, err := Before(tx, id, math.MaxInt64, math.MaxInt32)
	var kept []store.Fact
	for i, e := range entries {
		if i > 0 && !e.isKeptForEver() {
			continue
		}
		bare := e
		bare.ID, bare.At = 0, time.Time{}
		fact := bare.Stored()
		fact.ID, fact.At = e.ID, e.At
		kept = append(kept, fact)
	}
	return kept, err
}

func (e Entry) isKeptForEver() bool {
	decides := strings.HasPrefix(e.Subject, "+") || strings.HasPrefix(e.Subject, "-") || e.Subject == string(commands.Merge)
	counted := e.Outcome == string(labels.Done) || e.Outcome == string(labels.Withdrawn)
	return e.Action == Merged || e.Action == Lapsed || e.Action == Commanded && decides && counted
}
