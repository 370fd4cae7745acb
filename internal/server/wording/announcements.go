package wording

import (
	"fmt"
	"slices"

	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/labels"
)

// Announcement returns the comment for an announcement.
func (t Thread) Announcement(a labels.Announce) string {
	var p page
	switch a.Topic {
	case labels.RunResult, labels.PrecheckFailed:
		return t.result(a.Run)
	case labels.Welcome:
		t.welcome(&p)
	case labels.Updated:
		t.updated(&p, a)
	case labels.SignatureLapsed:
		p.add("**A signature no longer counts.**")
	case labels.Held:
		p.add(t.held(a.Names))
	case labels.Assigned:
		p.addf("%s must now sign this %s.", joined(a.Names, "and", 30), t.noun())
	case labels.FullySigned:
		t.fullySigned(&p)
	case labels.DraftSigned:
		p.add("**Every category has signed.** Mark the draft as ready for review to go on.")
	case labels.LinkedReminder:
		p.addf("%s#%d is fully signed and is tested together with this pull request. They may have to be merged together.", t.Repo, t.Number)
	case labels.BranchClosed:
		p.add("**Closing this.** " + a.Why)
	case labels.MovedBranch:
		p.add("**Changing the base branch.** " + a.Why)
	case labels.TooManyCommits, labels.TooManyFiles:
		p.add("**This pull request is too large to be tested or merged.** " + a.Why)
	case labels.LeftQueue:
		t.leftQueue(&p, a.Why)
	case labels.NotMerged:
		p.add("**Not merged**, though nothing here blocks it. " + a.Why + " I will keep trying.")
	}
	p.list(lists.Map(a.Lapsed, labels.Lapse.Why))
	p.mention(a.Mention)
	return p.String()
}

func (t Thread) held(holders []string) string {
	who := "they comment"
	if len(holders) > 1 {
		who = "each of them comments"
	}
	text := fmt.Sprintf("**On hold** by %s, until %s `unhold`.", joined(holders, "and", maxNames), who)
	if t.Policy.ReleaseCategory != "" {
		text += " A coordinator can lift it too."
	}
	return text
}

func (t Thread) welcome(p *page) {
	v := t.View
	categories := lists.Map(v.Categories, func(c labels.Category) string { return c.Name })
	if !v.PullRequest {
		p.addf("New issue from %s. Comment `assign <category>` to bring it to those who can help.", Code(v.Author.Login))
		return
	}
	needs := ""
	if len(categories) > 0 {
		needs = "It needs the signature of " + joined(categories, "and", 30) + "."
	}
	p.add(joinSentences(fmt.Sprintf("New pull request from %s for %s.", Code(v.Author.Login), Code(v.Base)), needs))
	if i := slices.IndexFunc(v.Blockers, func(b labels.Blocker) bool { return b.Kind == labels.BlockedByOwnership }); i >= 0 {
		p.add(v.Blockers[i].Why)
	}
	sign, test := "Signers: comment `+1` or `-1`.", ""
	if t.Policy.Rules.ReviewsSign {
		sign = "Signers: an approving review signs, and so does the comment `+1`."
	}
	if v.Tests == labels.Pending {
		test = "Testers: `please test` starts the tests."
	}
	p.add(joinSentences(sign, test))
}

func (t Thread) updated(p *page, a labels.Announce) {
	v := t.View
	added, tests := "", ""
	if len(a.Names) > 0 {
		added = joined(a.Names, "and", 30) + " must now sign too."
	}
	if v.Tests == labels.Pending {
		tests = "The tests have not run on it."
	}
	p.add(joinSentences(fmt.Sprintf("**Updated** to %s on %s.", Commit(v.Head), Code(v.Base)), added, tests))
}

func (t Thread) fullySigned(p *page) {
	v := t.View
	switch {
	case !v.PullRequest:
		p.add("**Fully signed.** This issue can be closed.")
	case len(v.Blockers) > 0:
		p.add("**Fully signed.** Before it can merge:")
		t.addBlockers(p)
	case t.Policy.Merge.Automatic:
		p.add("**Fully signed**, and the tests are approved. Merging it.")
	default:
		p.add("**Fully signed**, and the tests are approved. It is ready for `merge`.")
	}
}

// WriteRefused tells a thread that GitHub would not do what a command asked.
func WriteRefused(action, message string) string {
	return fmt.Sprintf("**I could not %s this.** GitHub said: %s", action, Code(message))
}
