package inbox

// KindDiscarded says that an admin has given up one of the thread's events or writes.
const KindDiscarded = "discarded"

// Discarded names what was given up, and by whom.
type Discarded struct {
	Admin string `json:"admin"`
	ID    string `json:"id"`
	Kind  string `json:"kind"`
	// Result is set for a KindRunEnded. It is empty if that could not be read.
	Result *RunEnded `json:"result,omitempty"`
}
