package thread

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/thread/history"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/labels"
)

// auditEntries returns what the audit trail keeps of a fact and of what followed from it.
func auditEntries(fact labels.Fact, effects []labels.Effect, policy *config.Repository) []store.Fact {
	var entries []store.Fact
	if kept := worthKeeping(fact, policy); kept != nil {
		// Facts hold only plain values, which always marshal.
		body, _ := json.Marshal(kept)
		entries = append(entries, store.Fact{Kind: kindOf(kept), Body: string(body)})
	}
	return append(entries, lists.Map(history.Of(fact, effects), history.Entry.Stored)...)
}

// kindOf is stored data, so a type that is renamed keeps its kind.
func kindOf(fact labels.Fact) string {
	if _, failed := fact.(labels.LookupFailed); failed {
		return "unanswered"
	}
	return strings.ToLower(strings.TrimPrefix(fmt.Sprintf("%T", fact), "labels."))
}

// worthKeeping drops conversation, and the facts that only say that time has passed.
func worthKeeping(fact labels.Fact, policy *config.Repository) labels.Fact {
	prose := func(body string) bool { return commands.Parse(body, policy).Kind == "" }
	switch f := fact.(type) {
	case labels.Tick, labels.Refresh, labels.Reloaded, labels.MergeSlot, labels.ReadFailed, labels.StackRead, labels.QueueEntry:
		return nil
	case labels.Comment:
		if prose(f.Body) && prose(f.PreviousBody) {
			return nil
		}
	case labels.Comments:
		f.Comments = slices.DeleteFunc(slices.Clone(f.Comments), func(c labels.Comment) bool { return prose(c.Body) && f.Edits[c.ID] == nil })
		if len(f.Comments)+len(f.Reviews)+len(f.Gone)+len(f.Edits) == 0 {
			return nil
		}
		return f
	case labels.PipelineFile:
		// The commits say what the text was.
		f.Text = nil
		return f
	case labels.Snapshot:
		if prose(f.Body) || f.Cause != labels.Opened {
			f.Body = ""
		}
		return f
	}
	return fact
}
