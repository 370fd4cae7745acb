package labels

import (
	"slices"

	"github.com/pleasetest/pleasetest/commands"
)

// takeCommands goes through the old commands for what only they can tell: the
// settings, and who holds and who assigned.
func (a *adopting) takeCommands() Need {
	for i, c := range a.old {
		a.old[i].settings = a.Settings
		if !c.unanswered && !c.lasts() || c.command.Mistake != nil && (c.command.Mistake.Guess || !c.unanswered) {
			continue
		}
		j := a.judging(c)
		result := j.checkRights()
		switch {
		case result != nil:
		case c.command.Mistake != nil, !c.lasts():
			// A rejection is taken with the signatures.
			if c.command.Kind != commands.Reject || c.command.Mistake != nil {
				a.ignored = append(a.ignored, c)
			}
			continue
		default:
			result = a.takeCommand(j, c)
		}
		if result.need != nil {
			return result.need
		}
		if result.verdict == Refused && c.lasts() && c.command.Kind != commands.Unhold && c.command.Kind != commands.Unassign {
			a.find(Refused, c.subject(), result.why, c.Stamp)
		}
	}
	a.findSettings()
	return nil
}

// findIgnored lists the commands that have to be written again, as what they ask for does not stand.
func (a *adopting) findIgnored() Need {
	if a.standing() == Ignored {
		return nil
	}
	for _, c := range a.ignored {
		stands := slices.ContainsFunc(a.Runs, func(r run) bool { return r.Stamp == c.Stamp || r.Override.Stamp == c.Stamp })
		if c.command.Kind == commands.Approve && c.command.Mistake == nil {
			categories, stop := a.judging(c).categoriesToSign()
			if stop != nil && stop.need != nil {
				return stop.need
			}
			stands = !slices.ContainsFunc(categories, func(category string) bool { return a.signed(category) != Approved })
		}
		if !stands {
			a.find(Waiting, c.subject(), whyUnanswered(c.By.Login), c.Stamp)
		}
	}
	return nil
}

// lasts tells whether a command sets something that stays, and starts nothing. One that
// takes an obstacle away counts only if the other bot got to it.
func (c oldCommand) lasts() bool {
	switch c.command.Kind {
	case commands.Enable, commands.IgnoreChecks, commands.TestParameters, commands.Allow, commands.Type, commands.Urgent,
		commands.Backport, commands.AllowCommits, commands.AllowFiles, commands.Hold, commands.Assign:
		return true
	case commands.Unhold, commands.Unassign:
		return !c.unanswered
	}
	return false
}

func (c oldCommand) subject() string {
	if line := c.command.Line(""); line != "" && c.command.Mistake == nil && c.command.Kind != commands.TestParameters {
		return line
	}
	return string(c.command.Kind)
}

func (a *adopting) takeCommand(j *judging, c oldCommand) *outcome {
	switch kind := c.command.Kind; {
	case c.editedAt > a.Adopted.LookedAt && kind != commands.Hold && kind != commands.Assign:
		// Anyone with write access may have put this text there, and no bot has gone by it.
		a.find(Waiting, c.subject(), whyUnverified, c.Stamp)
		return silence()
	case kind == commands.AllowCommits:
		a.Thread.CommitsAllowed = true
	case kind == commands.AllowFiles:
		a.Thread.FilesAllowed = true
	case kind == commands.Allow && c.editedAt != 0 && !a.labelled(labelAllowPrefix+c.command.Login):
		return refuse(whyUnverified)
	default:
		return j.handle()
	}
	a.find(Done, c.subject(), whyGivenBy(c.By.Login), c.Stamp)
	return done()
}

// findSettings reports the commands whose setting still stands.
func (a *adopting) findSettings() {
	standing := []stamp{a.Settings.Enable.Stamp, a.Settings.Ignore.Stamp, a.Settings.Block.Stamp, a.Backport.Stamp}
	for _, rights := range a.Allowed {
		standing = append(standing, rights.Wish.Asks...)
	}
	for _, m := range a.Marks {
		standing = append(append(standing, m.Hidden), m.Wish.Asks...)
	}
	for _, c := range a.old {
		if slices.Contains(standing, c.Stamp) && c.command.Kind != commands.Assign {
			a.find(Done, c.subject(), whyGivenBy(c.By.Login), c.Stamp)
		}
	}
}

// seen tells whether the other bot got to every command behind a wish, so that its labels have the last word.
func (a *adopting) seen(w wish) bool {
	return !slices.ContainsFunc(a.old, func(c oldCommand) bool { return c.unanswered && slices.Contains(w.Asks, c.Stamp) })
}

// takeHolds lets the label say whether there is a hold, and the comments whose it is.
func (a *adopting) takeHolds() {
	held := a.labelled(labelHold)
	if held {
		a.takeAnnouncedHolds()
	}
	if held && len(a.holders()) == 0 {
		a.Holds[0] = hold{Wish: wish{Asks: []stamp{a.byLabel()}}, By: person{Login: unknownLogin}}
	}
	for _, id := range sortedKeys(a.Holds) {
		switch h := a.Holds[id]; {
		case !h.Wish.stands():
		case !held && a.seen(h.Wish):
			a.find(Refused, labelHold, whyNoLabel(h.By.Login), h.Wish.Asks[0])
			delete(a.Holds, id)
		default:
			a.find(Done, labelHold, whyHeld([]string{h.By.Login}), h.Wish.Asks[len(h.Wish.Asks)-1])
		}
	}
}

// takeAnnouncedHolds adds holders who have since lost the right to hold. One whose
// comment is gone has taken it back, unless nobody else accounts for the label.
func (a *adopting) takeAnnouncedHolds() {
	var withoutComment []Person
	for _, holder := range a.Holders {
		var last oldCommand
		for _, c := range a.old {
			if kind := c.command.Kind; c.By.ID == holder.ID && c.lasts() && (kind == commands.Hold || kind == commands.Unhold) {
				last = c
			}
		}
		switch {
		case a.Holds[holder.ID].Wish.stands():
		case last.command.Kind == "":
			withoutComment = append(withoutComment, holder)
		case last.command.Kind == commands.Hold:
			a.judging(last).hold()
		}
	}
	if len(a.holders()) > 0 || a.HoldsLifted.set() {
		return
	}
	for _, holder := range withoutComment {
		a.Holds[holder.ID] = hold{Wish: wish{Asks: []stamp{a.byLabel()}}, By: person(holder)}
	}
}

// takeMarks keeps the labels that block nothing and that no comment or path accounts for.
func (a *adopting) takeMarks() {
	names := []string{labelUrgent}
	for _, t := range a.policy.Types {
		names = append(names, t.Label)
	}
	for _, rule := range a.policy.PathLabels {
		names = append(names, rule.Label)
	}
	shown := a.markLabels()
	for _, name := range sortedSet(names) {
		if a.labelled(name) && !a.Marks[name].Wish.Cleared.set() && !slices.ContainsFunc(shown, func(l Label) bool { return l.Name == name }) {
			a.Marks[name] = mark{Wish: wish{Asks: []stamp{a.byLabel()}}}
			a.find(Done, name, whyLabelAlone, stamp{})
		}
	}
}
