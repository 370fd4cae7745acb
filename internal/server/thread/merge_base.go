package thread

import (
	"context"
	"slices"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/labels"
)

// checkBase finds out whether the base branch has changed so that the signed head brings unsigned changes with it.
// A write that was stored without its head is checked once catchUp knows that.
func (m merger) checkBase(ctx context.Context, w mergeWrite) ([]labels.Fact, error) {
	if w.Head == "" {
		return nil, nil
	}
	intact, err := m.bringsOnlyWhatWasListed(ctx, w)
	if intact && err == nil || forge.IgnoreNotFound(err) != nil {
		return nil, err
	}
	return []labels.Fact{labels.BaseRewritten{MergeBase: w.MergeBase}}, nil
}

func (m merger) bringsOnlyWhatWasListed(ctx context.Context, w mergeWrite) (bool, error) {
	tip, err := m.Client.BranchTip(ctx, w.Base)
	if err != nil || tip == w.MergeBase {
		return true, err
	}
	mergeBase, err := m.Client.MergeBase(ctx, tip, w.Head)
	if err != nil || mergeBase == w.MergeBase || mergeBase == "" {
		return mergeBase != "", err
	}
	if kept, err := m.Client.IsAncestor(ctx, w.MergeBase, tip); err != nil || !kept {
		return false, err
	}
	// The base has gained some of the head's commits, as in a stack. A later one that takes them back showed as no change.
	listed, err := m.Client.Changes(ctx, m.Thread.Number, w.MergeBase, w.Head, 0)
	if err != nil {
		return false, err
	}
	now, err := m.Client.Changes(ctx, m.Thread.Number, tip, w.Head, 0)
	known := map[string]bool{}
	for _, file := range listed.Files {
		known[file.Path] = true
	}
	return !slices.ContainsFunc(now.Files, func(file forge.File) bool { return !known[file.Path] }), err
}
