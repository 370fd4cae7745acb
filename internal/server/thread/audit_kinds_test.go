package thread

import (
	"testing"

	"github.com/pleasetest/pleasetest/labels"
)

func TestFactsKeepTheirStoredKinds(t *testing.T) {
	for want, fact := range map[string]labels.Fact{
		"snapshot": labels.Snapshot{}, "comment": labels.Comment{}, "comments": labels.Comments{}, "review": labels.Review{},
		"rerun": labels.Rerun{}, "content": labels.Content{}, "baserewritten": labels.BaseRewritten{}, "basetip": labels.BaseTip{},
		"membership": labels.Membership{}, "access": labels.Access{}, "account": labels.Account{}, "other": labels.Other{},
		"unanswered": labels.LookupFailed{}, "runended": labels.RunEnded{}, "runreopened": labels.RunReopened{}, "jobs": labels.Jobs{},
		"answered": labels.Answered{}, "restored": labels.Restored{}, "mergedone": labels.MergeDone{}, "mergerefused": labels.MergeRefused{},
		"adoption": labels.Adoption{}, "pipelinefile": labels.PipelineFile{},
	} {
		if got := kindOf(fact); got != want {
			t.Errorf("%T is stored as %q, want %q", fact, got, want)
		}
	}
}
