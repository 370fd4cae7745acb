package adopt

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cmsbot"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

// maxEarlierCommits bounds the search for the commit that cms-bot last saw. It refuses longer pull requests.
const maxEarlierCommits = 250

// takeOver replaces the thread's state by what cms-bot has left on GitHub. Nothing written up to the moment is ever acted on.
// read is fresh, and listed is what the thread was at the moment, if that is known.
func (h *hook) takeOver(ctx context.Context, read forge.Thread, moment time.Time, listed listing) ([]labels.Finding, error) {
	fact, distrusted, err := h.readAdoption(ctx, read, moment, listed)
	if err != nil {
		return nil, err
	}
	findings, err := h.thread.Adopt(ctx, fact, read)
	if err != nil {
		return nil, err
	}
	return append(distrusted, findings...), nil
}

// readTraces reads what cms-bot has written on a thread.
func (a *Adopter) readTraces(ctx context.Context, repo store.Repository, policy *config.Repository, read forge.Thread) (t cmsbot.Traces, err error) {
	t.Thread, t.Source = read, cmsbot.Source{Context: policy.CMSBot.Context, Number: read.Number}
	if t.AccountID, err = a.cmsBotID(ctx, repo, policy); err != nil {
		return t, err
	}
	identity, err := a.GitHub.Identity(ctx)
	if t.Predecessor = identity.BotLogin; err != nil {
		return t, err
	}
	client := a.Repos.Client(repo)
	if t.Comments, _, err = client.Comments(ctx, read.Number, time.Time{}); err != nil {
		return t, err
	}
	if t.Events, err = client.IssueEvents(ctx, read.Number); err != nil || read.HeadSHA == "" {
		return t, err
	}
	t.Statuses, _, err = client.Statuses(ctx, read.HeadSHA)
	return t, err
}

// readAdoption returns the fact, and the labels that it leaves out.
func (h *hook) readAdoption(ctx context.Context, read forge.Thread, moment time.Time, listed listing) (fact labels.Adoption, left []labels.Finding, err error) {
	fact.At = moment.Truncate(time.Second)
	if fact.Snapshot, err = h.thread.Snapshot(ctx, read); err != nil || read.State == forge.StateMerged {
		return fact, nil, err
	}
	traces, err := h.readTraces(ctx, h.thread.Repo, h.thread.Policy, read)
	if err != nil {
		return fact, nil, err
	}
	if h.notes.OwnApprovals.Digest == approvalsDigest(read.HeadSHA, read.BaseRef, read.Labels) {
		traces.OwnApprovalsAt = h.notes.OwnApprovals.At
	}
	var distrusted []cmsbot.Distrust
	fact.Labels, distrusted = traces.Labels()
	fact.LookedAt, fact.SawHead, fact.HeadSince = traces.LookedAt(), !traces.SawHeadAt().IsZero(), headSince(traces, listed)
	if !traces.Retargeted() {
		fact.Reported = traces.Runs()
	}
	if fact.StaleReason, err = h.whyOtherHead(ctx, traces, listed); err != nil {
		return fact, nil, err
	}
	if err := h.readOldComments(ctx, traces, &fact); err != nil {
		return fact, nil, err
	}
	fact.Holders, err = h.readHolders(ctx, traces, fact.Labels)
	return fact, h.findingsOf(distrusted), err
}

// headSince returns the earliest time at which the head is known to have been there, so
// that a command written just after the moment need not be written again.
func headSince(t cmsbot.Traces, listed listing) time.Time {
	since := t.Thread.UpdatedAt
	earlier := []time.Time{t.SawHeadAt()}
	if listed.Head == t.Thread.HeadSHA && listed.Base == t.Thread.BaseRef {
		earlier = append(earlier, listed.UpdatedAt)
	}
	for _, at := range earlier {
		if !at.IsZero() && at.Before(since) && !t.ChangedSince(at) {
			since = at
		}
	}
	return since
}

// whyOtherHead says why the labels may be about another head, or nothing.
func (h *hook) whyOtherHead(ctx context.Context, t cmsbot.Traces, listed listing) (string, error) {
	read := t.Thread
	switch {
	case !read.IsPullRequest:
		return "", nil
	case listed.Head != "" && (listed.Head != read.HeadSHA || listed.Base != read.BaseRef):
		return cmsbot.WhyMovedDuringAdoption, nil
	case t.Retargeted():
		return cmsbot.WhyRetargetedUnseen, nil
	case !t.SawHeadAt().IsZero() || read.Commits < 2:
		return "", nil
	}
	earlier, err := h.thread.Client().CommitsBetween(ctx, read.BaseSHA, read.HeadSHA)
	if errors.Is(err, forge.ErrSlowDiff) || err == nil && len(earlier.Commits) == 0 && earlier.Partial {
		return cmsbot.WhyCommitsUnlisted, nil
	}
	if err != nil {
		return "", err
	}
	// A head that was force-pushed away and has come back still has its old statuses.
	onHead := t.LastStatus(t.Statuses)
	headIsBare := onHead == 0 && len(t.Runs()) == 0
	for _, commit := range slices.Backward(earlier.Commits[max(0, len(earlier.Commits)-maxEarlierCommits):]) {
		if commit.SHA == read.HeadSHA {
			continue
		}
		statuses, _, err := h.thread.Client().Statuses(ctx, commit.SHA)
		if err != nil {
			return "", err
		}
		reported := cmsbot.ReadStatuses(statuses, t.Source)
		// The jobs look up the head themselves, so their results on it do not show that cms-bot has seen it.
		if t.LastStatus(statuses) > onHead || headIsBare && (len(reported.Runs) > 0 || reported.Precheck.ID != 0) {
			return cmsbot.WhyStatusesOnEarlier(commit.SHA), nil
		}
	}
	return "", nil
}

// readOldComments adds people's commands up to the moment, and which of them cms-bot never answered.
func (h *hook) readOldComments(ctx context.Context, t cmsbot.Traces, fact *labels.Adoption) error {
	unreached := t.Unreached()
	for _, c := range t.Comments {
		if c.CreatedAt.After(fact.At) || c.Author.ID == t.AccountID || commands.Parse(c.Body, h.thread.Policy).Kind == "" {
			continue
		}
		comment, err := h.thread.Comment(ctx, c)
		if err != nil {
			return err
		}
		fact.Comments = append(fact.Comments, comment)
		if comment.Body == "" || !slices.Contains(unreached, c.ID) {
			continue
		}
		reactions, err := h.thread.Client().Reactions(ctx, h.thread.ID.Number, c.ID)
		if forge.IgnoreNotFound(err) != nil {
			return err
		}
		if !slices.ContainsFunc(reactions, func(r forge.Reaction) bool { return t.IsBot(r.By) }) {
			fact.Unanswered = append(fact.Unanswered, c.ID)
		}
	}
	return nil
}

// readHolders finds the accounts that cms-bot's announcements name, if there is a hold.
func (h *hook) readHolders(ctx context.Context, t cmsbot.Traces, believed []string) (holders []labels.Person, err error) {
	if !slices.Contains(believed, "hold") {
		return nil, nil
	}
	for _, login := range t.Holders() {
		// A login may have changed hands, so one that has never written here names nobody.
		i := slices.IndexFunc(t.Comments, func(c forge.Comment) bool { return strings.EqualFold(c.Author.Login, login) })
		holder := forge.User{ID: h.Repos.People.Pinned(login), Login: login}
		if i >= 0 {
			holder = t.Comments[i].Author
		}
		if holder.ID == 0 {
			continue
		}
		person, err := h.Repos.People.Identify(ctx, holder)
		if err != nil {
			return nil, err
		}
		holders = append(holders, person)
	}
	return holders, nil
}

// findingsOf reports the distrusted labels, other than those that mean nothing to the bot.
func (h *hook) findingsOf(distrusted []cmsbot.Distrust) (findings []labels.Finding) {
	own := outbox.OwnLabels(h.thread.Policy)
	for _, d := range distrusted {
		why := cmsbot.WhyForcePushedUnseen
		if d.By != "" {
			why = cmsbot.WhyLabelledByHand(d.By)
		}
		if _, isOwn := own[d.Label]; isOwn || strings.HasSuffix(d.Label, "-approved") {
			findings = append(findings, labels.Finding{Subject: d.Label, Verdict: labels.Refused, Why: why})
		}
	}
	return findings
}
