package labels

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
