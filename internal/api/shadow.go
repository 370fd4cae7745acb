package api

import "time"

// ShadowReport sets what the bot would do against what cms-bot has done. Its page holds
// the pull requests on which they disagree.
type ShadowReport struct {
	Repositories []ShadowRepository `json:"repositories"`
	Page[ShadowPull]
}

// ShadowRepository is one to which the bot writes nothing.
type ShadowRepository struct {
	Name string `json:"name"`
	// Silent is shadow or unadopted. Why says the same in a sentence, with the next step.
	Silent string `json:"silent"`
	Why    string `json:"why"`
	// Compared counts open pull requests, and is the sum of the next three.
	Compared  int `json:"compared"`
	Agreeing  int `json:"agreeing"`
	Lagging   int `json:"lagging"`
	Differing int `json:"differing"`
	// Unread counts the open ones that have not been compared yet.
	Unread int `json:"unread"`
	// AsFound are the numbers of the compared ones that are older than the shadowing.
	// Their past is taken from cms-bot's labels, so their agreeing proves less.
	AsFound []int `json:"as_found"`
	// Merged counts those merged lately, and MergedAlike those of them that the bot would have merged too.
	Merged      int `json:"merged"`
	MergedAlike int `json:"merged_alike"`
}

// ShadowPull is a pull request on which the two bots disagree.
type ShadowPull struct {
	Repository string `json:"repository"`
	Number     int    `json:"number"`
	URL        string `json:"url"`
	Title      string `json:"title"`
	Author     string `json:"author"`
	// State is open or merged.
	State string `json:"state"`
	// Since is when the oldest difference began. Lagging is set while one bot may merely be behind.
	Since   time.Time `json:"since"`
	Lagging bool      `json:"lagging"`
	AsFound bool      `json:"as_found"`
	// Add and Remove are what the bot would do to the labels that are there.
	Add    []ShadowLabel `json:"add"`
	Remove []ShadowLabel `json:"remove"`
	// WouldMerge is set if the bot would have merged it. Otherwise Blockers are its reasons.
	WouldMerge bool     `json:"would_merge"`
	Blockers   []string `json:"blockers"`
}

// ShadowLabel is a label that one bot has and the other has not.
type ShadowLabel struct {
	Name  string    `json:"name"`
	Why   string    `json:"why"`
	Since time.Time `json:"since"`
	// CommentURL leads to a command that Why says had no effect.
	CommentURL string `json:"comment_url,omitempty"`
}
