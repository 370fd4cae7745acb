package labels

import "github.com/pleasetest/pleasetest/commands"

// revertsUnread is true of `revert` on a pull request that only seems empty, as its changes were read once the base had them.
func (j *judging) revertsUnread() bool {
	return j.command.Kind == commands.Revert && j.isMerged() && !j.Thread.OptedOut && j.branch() != nil
}

func (j *judging) revert() *outcome {
	if !j.isMerged() && !j.pending.Read {
		// The comment may have overtaken the news of the merge.
		return &outcome{need: NeedThread{}}
	}
	if !j.isMerged() {
		return refuse(whyNothingToRevert)
	}
	j.emit(OpenRevert{By: Person(j.by())})
	return done()
}
