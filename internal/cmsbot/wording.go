package cmsbot

import (
	"fmt"
	"strings"

	"github.com/pleasetest/pleasetest/internal/server/wording"
)

// Why an adoption does not believe a label. These are plain sentences, with names between backticks.
const (
	WhyMovedDuringAdoption = "The head or the base branch changed while the repository was being adopted."
	WhyRetargetedUnseen    = "The base branch was changed after cms-bot's last write."
	WhyCommitsUnlisted     = "GitHub does not list the commits, so it is not known which of them cms-bot last saw."
	WhyForcePushedUnseen   = "The head was force-pushed after this label was put on, and cms-bot has not written on it."
)

// WhyStatusesOnEarlier is for a label whose commit statuses are not on the head.
func WhyStatusesOnEarlier(sha string) string {
	return "cms-bot's last statuses stand on " + wording.Commit(sha) + ", and none on the head is newer."
}

// WhyLabelledByHand is for a label that a person put on.
func WhyLabelledByHand(login string) string {
	return wording.Code(login) + " put this label on, not cms-bot."
}

// Why a run of Jenkins's has no verdict, as plain text.
const (
	WhyOvertaken       = "a newer request for the same architecture has taken over its commit statuses"
	WhyPrechecksDiffer = "Jenkins reported both a pass and a failure, and does not say which is about this commit"
	WhyResultsDiffer   = "Jenkins reported both a pass and a failure of this commit, and does not say which is about this request"
	WhyPrecheckUnbound = "Jenkins's only report may be about an earlier commit"
)

// WhyReopened is for the history of a run that had ended.
const WhyReopened = "Jenkins is at work on it again, which takes back its verdict."

// WhyHeadMovedFirst is for a run that Jenkins had not begun.
func WhyHeadMovedFirst(head string) string {
	return fmt.Sprintf("the head moved to %.7s before Jenkins began, so whatever it tests for this request does not count", head)
}

// WhyOtherCommit is for a result text that names another commit.
func WhyOtherCommit(tested string) string {
	return fmt.Sprintf("Jenkins says that it tested %.7s, which is not the commit that was asked for", tested)
}

// WhyNoRelease passes on the scheduler's refusal.
func WhyNoRelease(description string) string {
	return strings.TrimSuffix("Jenkins found no release to test it with: "+strings.TrimSpace(description), ": ")
}

// WhyNoResultText goes with a verdict that stands all the same.
func WhyNoResultText(err error) string {
	return "Jenkins's result text could not be fetched, as " + err.Error()
}

// WhyBuildDied takes how the build that was started has ended.
func WhyBuildDied(ending string) string { return ending + " and reported nothing" }

// NotStopped is for the page of a run whose abort has failed, as plain text.
func NotStopped(why string) string { return "It may still be running in Jenkins, because " + why + "." }
