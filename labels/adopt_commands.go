package labels

import (
	"slices"

	"github.com/pleasetest/pleasetest/commands"
)

// takeCommands recovers what labels cannot show from the old commands: the settings, and who held or assigned.
func (a *adopting) takeCommands() Need {
	for i, c := range a.old {
		a.old[i].settings = a.Settings
		if !c.unanswered && !c.isPersistent() || c.command.Mistake != nil && (c.command.Mistake.Guess || !c.unanswered) {
			continue
		}
		j := a.judging(c)
		result := j.checkRights()
		switch {
		case result != nil:
		case c.command.Mistake != nil, !c.isPersistent():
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
		if result.verdict == Refused && c.isPersistent() && c.command.Kind != commands.Unhold && c.command.Kind != commands.Unassign {
			a.find(Refused, c.subject(), result.why, c.Stamp)
		}
	}
	a.findSettings()
	return nil
}

// findIgnored reports the unanswered commands whose effect is missing, so that people can write them again.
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

// isPersistent tells whether a command changes a lasting setting and starts nothing. One that removes a blocker
// counts only if the other bot answered it.
func (c oldCommand) isPersistent() bool {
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
	case c.editedAt > a.Adopted.LastWriteAt && kind != commands.Hold && kind != commands.Assign:
		// Anyone with write access may have put this text there, and no bot has gone by it.
		a.find(Waiting, c.subject(), whyUnverified, c.Stamp)
		return noAnswer()
	case kind == commands.AllowCommits:
		a.Thread.CommitsAllowed = true
	case kind == commands.AllowFiles:
		a.Thread.FilesAllowed = true
	case kind == commands.Allow && c.editedAt != 0 && !a.hasLabel(labelAllowPrefix+c.command.Login):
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
		standing = append(standing, rights.Flag.SetBy...)
	}
	for _, m := range a.Marks {
		standing = append(append(standing, m.Hidden), m.Flag.SetBy...)
	}
	for _, c := range a.old {
		if slices.Contains(standing, c.Stamp) && c.command.Kind != commands.Assign {
			a.find(Done, c.subject(), whyGivenBy(c.By.Login), c.Stamp)
		}
	}
}

// seen tells whether the other bot answered every command that set a flag. If so, its labels decide.
func (a *adopting) seen(w flag) bool {
	return !slices.ContainsFunc(a.old, func(c oldCommand) bool { return c.unanswered && slices.Contains(w.SetBy, c.Stamp) })
}

// takeHolds takes from the label whether there is a hold, and from the comments whose it is.
func (a *adopting) takeHolds() {
	held := a.hasLabel(labelHold)
	if held {
		a.takeAnnouncedHolds()
	}
	if held && len(a.holders()) == 0 {
		a.Holds[0] = hold{Flag: flag{SetBy: []stamp{a.byLabel()}}, By: person{Login: unknownLogin}}
	}
	for _, id := range sortedKeys(a.Holds) {
		switch h := a.Holds[id]; {
		case !h.Flag.isSet():
		case !held && a.seen(h.Flag):
			a.find(Refused, labelHold, whyNoLabel(h.By.Login), h.Flag.SetBy[0])
			delete(a.Holds, id)
		default:
			a.find(Done, labelHold, whyHeld([]string{h.By.Login}), h.Flag.SetBy[len(h.Flag.SetBy)-1])
		}
	}
}

// takeAnnouncedHolds adds holders who have since lost the right to hold. A hold whose comment is gone counts as
// withdrawn, unless no other hold explains the label.
func (a *adopting) takeAnnouncedHolds() {
	var withoutComment []Person
	for _, holder := range a.Holders {
		var last oldCommand
		for _, c := range a.old {
			if kind := c.command.Kind; c.By.ID == holder.ID && c.isPersistent() && (kind == commands.Hold || kind == commands.Unhold) {
				last = c
			}
		}
		switch {
		case a.Holds[holder.ID].Flag.isSet():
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
		a.Holds[holder.ID] = hold{Flag: flag{SetBy: []stamp{a.byLabel()}}, By: person(holder)}
	}
}

// takeMarks keeps the labels that block nothing and that no comment or path accounts for.
func (a *adopting) takeMarks() {
	shown := a.markLabels()
	for _, name := range sortedSet(append(a.policy.LabelNames(), labelUrgent)) {
		if a.hasLabel(name) && !a.Marks[name].Flag.Cleared.set() && !slices.ContainsFunc(shown, func(l Label) bool { return l.Name == name }) {
			a.Marks[name] = mark{Flag: flag{SetBy: []stamp{a.byLabel()}}}
			a.find(Done, name, whyLabelAlone, stamp{})
		}
	}
}
