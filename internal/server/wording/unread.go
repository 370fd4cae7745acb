package wording

// UnreadCheck is what the check says in place of green while the thread's events cannot be read.
func UnreadCheck() (title, summary string) {
	return "Waiting for the bot to catch up",
		"The bot cannot read what has happened here lately, which may include a hold or a rejection. It keeps trying. " +
			"If this lasts, an admin can see why with `pleasetest parked show`."
}

// ResultDiscarded follows the result of a run that failed only for that reason.
const ResultDiscarded = "I could not read the result of a run, and an admin discarded it, so the run counts as failed. " +
	"Comment `please test` to start a new one."
