package labels

// longestWait is, in seconds, more than any step puts anything off.
const longestWait = lastMergeRetry + 60

// endFutureWaits undoes what a clock that was ahead has left, which would otherwise last until its time came.
func (st *step) endFutureWaits() {
	waits := []*int64{
		&st.Merge.RetryAt, &st.Merge.AgainAt, &st.Enqueued.Since, &st.Head.Doubt.Since, &st.Head.Doubt.RetryAt,
		&st.Recheck.Answers.RetryAt, &st.PipelineFiles.RetryAt, &st.Thread.RoutedAt,
	}
	for i := range st.Queue {
		waits = append(waits, &st.Queue[i].RetryAt, &st.Queue[i].HeadWait)
	}
	for _, at := range waits {
		if st.isFuture(*at) {
			*at = st.now
		}
	}
	for id, times := range st.Feed.Replies {
		st.Feed.Replies[id] = without(times, st.isFuture)
	}
	for i, r := range st.Runs {
		// It ended after it was asked for, and the older date grants less.
		if st.isFuture(r.testedAt()) {
			st.Runs[i].FirstEndedAt = min(r.Stamp.At, st.now)
		}
	}
}

func (st *step) isFuture(at int64) bool { return at > st.now+longestWait }
