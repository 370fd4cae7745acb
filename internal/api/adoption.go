package api

import "time"

// Adoption is the taking over of a repository from cms-bot.
type Adoption struct {
	Repository string `json:"repository"`
	// AdoptedAt is GitHub's time at which it took effect, and absent until then.
	AdoptedAt time.Time `json:"adopted_at,omitzero"`
	// Repeated says that it had been adopted before this request.
	Repeated bool     `json:"repeated,omitempty"`
	Warnings []string `json:"warnings"`
	// Numbers are those of the open threads that are older than the adoption.
	Numbers []int `json:"numbers"`
}

// The states of a thread's adoption.
const (
	// AdoptionDone has taken effect, and AdoptionPreviewed is what would if it were done now.
	AdoptionDone      = "adopted"
	AdoptionPreviewed = "preview"
	// AdoptionWaiting is worth asking about again. AdoptionFailing needs someone to look at it.
	AdoptionWaiting = "waiting"
	AdoptionFailing = "failing"
)

// AdoptedThread is one thread's part in an adoption.
type AdoptedThread struct {
	Number int    `json:"number"`
	Title  string `json:"title,omitempty"`
	State  string `json:"state"`
	// Why says what it waits for, or how it fails.
	Why      string    `json:"why,omitempty"`
	Head     string    `json:"head,omitempty"`
	Findings []Finding `json:"findings"`
}

// Finding is one thing that an adoption found on a thread.
type Finding struct {
	Subject string `json:"subject"`
	// Outcome is taken, not-taken or unanswered.
	Outcome   string `json:"outcome"`
	Why       string `json:"why"`
	CommentID int64  `json:"comment_id,omitempty"`
}
