package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/cmsbot"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/labels"
)

const (
	// maxEarlierCommits bounds the search for the commit that cms-bot last saw. It refuses longer pull requests.
	maxEarlierCommits = 250
	// needsPerAdoption bounds the look-ups for one thread's old commands.
	needsPerAdoption = 2000
)

// takeOver replaces the thread's state by what cms-bot has left on GitHub. Nothing written up
// to the moment is ever acted on. The runs that are still under way are added to the effects.
// thread is a fresh read, and listed is what the thread was at the moment, if that is known.
func (p *pass) takeOver(ctx context.Context, thread forge.Thread, moment time.Time, listed inbox.Adopt) ([]labels.Finding, error) {
	fact, findings, err := p.readAdoption(ctx, thread, moment, listed)
	if err != nil {
		return nil, err
	}
	for range needsPerAdoption {
		result := labels.Apply(p.state, fact, p.policy, p.now())
		if _, applied := result.Need.(labels.NeedComments); !applied {
			answer, err := p.answerForAdoption(ctx, result.Need, thread)
			if err != nil {
				return nil, err
			}
			fact.Answers = append(fact.Answers, answer)
			continue
		}
		p.state, p.need = result.State, result.Need
		for _, effect := range result.Effects {
			if finding, ok := effect.(labels.Finding); ok {
				findings = append(findings, finding)
			} else {
				p.effects = append(p.effects, effect)
			}
		}
		// The audit trail keeps no conversation, and the findings say what the description asked for.
		fact.Snapshot.Body = ""
		p.trail = append(p.trail, auditEntries(fact, nil, p.policy)...)
		return findings, nil
	}
	return nil, fmt.Errorf("its old commands need more than %d look-ups", needsPerAdoption)
}

// answerForAdoption fails where an ordinary look-up would only delay a command: a thread is adopted whole or not at all.
func (p *pass) answerForAdoption(ctx context.Context, need labels.Need, thread forge.Thread) (labels.Fact, error) {
	content, isContent := need.(labels.NeedContent)
	if !isContent {
		return p.lookUp(ctx, need)
	}
	answer, err := p.fetchContent(ctx, content)
	if errors.Is(err, forge.ErrNotFound) && thread.State != forge.StateOpen {
		// A closed pull request can outlive its base branch.
		return labels.LookupFailed{}, nil
	}
	return answer, err
}

// readTraces reads what cms-bot has written on a thread.
func (p *pass) readTraces(ctx context.Context, thread forge.Thread) (t cmsbot.Traces, err error) {
	t.Thread, t.Source = thread, cmsbot.Source{Context: p.policy.CMSBot.Context, Number: thread.Number}
	if vouched := p.notes.Vouched; vouched.Digest == approvalsDigest(thread.HeadSHA, thread.BaseRef, thread.Labels) {
		t.VouchedAt = vouched.At
	}
	if t.AccountID, err = p.cmsBotID(ctx, p.repo, p.policy); err != nil {
		return t, err
	}
	identity, err := p.github.Identity(ctx)
	if t.Predecessor = identity.BotLogin; err != nil {
		return t, err
	}
	if t.Comments, _, err = p.client().Comments(ctx, thread.Number, time.Time{}); err != nil {
		return t, err
	}
	if t.Events, err = p.client().IssueEvents(ctx, thread.Number); err != nil || thread.HeadSHA == "" {
		return t, err
	}
	t.Statuses, _, err = p.client().Statuses(ctx, thread.HeadSHA)
	return t, err
}

// readAdoption returns the fact, and the labels that it leaves out.
func (p *pass) readAdoption(ctx context.Context, thread forge.Thread, moment time.Time, listed inbox.Adopt) (fact labels.Adoption, left []labels.Finding, err error) {
	fact.At = moment.Truncate(time.Second)
	if fact.Snapshot, err = p.snapshot(ctx, thread); err != nil || thread.State == forge.StateMerged {
		return fact, nil, err
	}
	traces, err := p.readTraces(ctx, thread)
	if err != nil {
		return fact, nil, err
	}
	var distrusted []cmsbot.Distrust
	fact.Labels, distrusted = traces.Labels()
	fact.LookedAt, fact.SawHead, fact.HeadSince = traces.LookedAt(), !traces.SawHeadAt().IsZero(), headSince(traces, listed)
	if !traces.Retargeted() {
		fact.Reported = traces.Runs()
	}
	if fact.StaleReason, err = p.doubtHead(ctx, traces, listed); err != nil {
		return fact, nil, err
	}
	if err := p.readOldComments(ctx, traces, &fact); err != nil {
		return fact, nil, err
	}
	fact.Holders, err = p.readHolders(ctx, traces, fact.Labels)
	return fact, p.findingsOf(distrusted), err
}

// headSince returns the earliest time at which the head is known to have been there, so
// that a command written just after the moment need not be written again.
func headSince(t cmsbot.Traces, listed inbox.Adopt) time.Time {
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

// doubtHead says why the labels may speak of another head, or nothing.
func (p *pass) doubtHead(ctx context.Context, t cmsbot.Traces, listed inbox.Adopt) (string, error) {
	thread := t.Thread
	switch {
	case !thread.IsPullRequest:
		return "", nil
	case listed.Head != "" && (listed.Head != thread.HeadSHA || listed.Base != thread.BaseRef):
		return cmsbot.WhyMovedDuringAdoption, nil
	case t.Retargeted():
		return cmsbot.WhyRetargetedUnseen, nil
	case !t.SawHeadAt().IsZero() || thread.Commits < 2:
		return "", nil
	}
	earlier, err := p.client().CommitsBetween(ctx, thread.BaseSHA, thread.HeadSHA)
	if err != nil {
		return "", err
	}
	// A head that was force-pushed away and has come back still has its old statuses.
	onHead := t.LastStatus(t.Statuses)
	headIsBare := onHead == 0 && len(t.Runs()) == 0
	for _, commit := range slices.Backward(earlier.Commits[max(0, len(earlier.Commits)-maxEarlierCommits):]) {
		if commit.SHA == thread.HeadSHA {
			continue
		}
		statuses, _, err := p.client().Statuses(ctx, commit.SHA)
		if err != nil {
			return "", err
		}
		read := cmsbot.ReadStatuses(statuses, t.Source)
		// The jobs look up the head themselves, so their results on it do not show that cms-bot has seen it.
		if t.LastStatus(statuses) > onHead || headIsBare && (len(read.Runs) > 0 || read.Precheck.ID != 0) {
			return cmsbot.WhyStatusesOnEarlier(commit.SHA), nil
		}
	}
	return "", nil
}

// readOldComments adds people's commands up to the moment, and which of them cms-bot never answered.
func (p *pass) readOldComments(ctx context.Context, t cmsbot.Traces, fact *labels.Adoption) error {
	unreached := t.Unreached()
	for _, c := range t.Comments {
		if c.CreatedAt.After(fact.At) || c.Author.ID == t.AccountID || commands.Parse(c.Body, p.policy).Kind == "" {
			continue
		}
		comment, err := p.comment(ctx, c)
		if err != nil {
			return err
		}
		fact.Comments = append(fact.Comments, comment)
		if comment.Body == "" || !slices.Contains(unreached, c.ID) {
			continue
		}
		reactions, err := p.client().Reactions(ctx, p.id.Number, c.ID)
		if unlessNotFound(err) != nil {
			return err
		}
		if !slices.ContainsFunc(reactions, func(r forge.Reaction) bool { return t.IsBot(r.By) }) {
			fact.Unanswered = append(fact.Unanswered, c.ID)
		}
	}
	return nil
}

// readHolders finds the accounts that cms-bot's announcements name, if there is a hold.
func (p *pass) readHolders(ctx context.Context, t cmsbot.Traces, believed []string) (holders []labels.Person, err error) {
	if !slices.Contains(believed, "hold") {
		return nil, nil
	}
	for _, login := range t.Holders() {
		// A login may have changed hands, so one that has never written here names nobody.
		i := slices.IndexFunc(t.Comments, func(c forge.Comment) bool { return strings.EqualFold(c.Author.Login, login) })
		holder := forge.User{ID: p.people.pinned(login), Login: login}
		if i >= 0 {
			holder = t.Comments[i].Author
		}
		if holder.ID == 0 {
			continue
		}
		person, err := p.people.identify(ctx, holder)
		if err != nil {
			return nil, err
		}
		holders = append(holders, person)
	}
	return holders, nil
}

// findingsOf reports the distrusted labels, other than those that mean nothing to the bot.
func (p *pass) findingsOf(distrusted []cmsbot.Distrust) (findings []labels.Finding) {
	own := ownLabels(p.policy)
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
