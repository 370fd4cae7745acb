package wording

// Why an adoption does not believe a label. These are plain sentences, with names between backticks.
const (
	WhyMovedDuringAdoption = "The head or the base branch changed while the repository was being adopted."
	WhyRetargetedUnseen    = "The base branch was changed after cms-bot's last write."
	WhyForcePushedUnseen   = "The head was force-pushed after this label was put on, and cms-bot has not written on it."
)

// WhyStatusesOnEarlier is such a reason.
func WhyStatusesOnEarlier(sha string) string {
	return "cms-bot's last statuses stand on " + commit(sha) + ", and none on the head is newer."
}

// WhyLabelledByHand is such a reason.
func WhyLabelledByHand(login string) string {
	return code(login) + " put this label on, not cms-bot."
}
