package thread

import (
	"context"
	"slices"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/labels"
)

// triesOfBase is how often a merge fails for want of an answer about its base before people are told.
const triesOfBase = 3

// checkBase finds out whether the base branch has changed so that the signed head brings unsigned changes with it.
// A write that was stored without its head is checked once catchUp knows that.
func (m merger) checkBase(ctx context.Context, w mergeWrite) ([]labels.Fact, error) {
	if w.Head == "" {
		return nil, nil
	}
	client, intact := m.Client.OnBranch(w.Base), false
	tip, err := client.BranchTip(ctx, w.Base)
	if err == nil {
		intact, err = bringsOnlyWhatWasListed(ctx, client, m.Thread.Number, w, tip)
	}
	// After failures the changes are listed afresh instead. That checks the same, and says so if it fails too.
	if intact && err == nil || forge.IgnoreNotFound(err) != nil && m.Claim.Failures < triesOfBase {
		return nil, err
	}
	return []labels.Fact{labels.BaseRewritten{MergeBase: w.MergeBase}}, nil
}

// bringsOnlyWhatWasListed tells whether merging the head onto tip changes no file but those that were signed for.
func bringsOnlyWhatWasListed(ctx context.Context, client *forge.Repo, number int, w mergeWrite, tip string) (bool, error) {
	if tip == w.MergeBase {
		return true, nil
	}
	mergeBase, err := client.MergeBase(ctx, tip, w.Head)
	if err != nil || mergeBase == w.MergeBase || mergeBase == "" {
		return mergeBase != "", err
	}
	if kept, err := client.IsAncestor(ctx, w.MergeBase, tip); err != nil || !kept {
		return false, err
	}
	// The base has gained some of the head's commits, as in a stack. A later one that takes them back showed as no change.
	listed, err := client.Changes(ctx, number, w.MergeBase, w.Head, 0)
	if err != nil {
		return false, err
	}
	now, err := client.Changes(ctx, number, tip, w.Head, 0)
	known := map[string]bool{}
	for _, file := range listed.Files {
		known[file.Path] = true
	}
	return !slices.ContainsFunc(now.Files, func(file forge.File) bool { return !known[file.Path] }), err
}
