package queue

import "github.com/pleasetest/pleasetest/internal/server/store"

// Launcher is a live one.
type Launcher struct {
	// Flavours are those that it has started runners for. It may know more.
	Flavours []string
}

// Launchers lists the live ones.
func (q *Queue) Launchers(tx *store.Tx) ([]Launcher, error) {
	live, err := loadLaunchers(tx)
	listed := make([]Launcher, len(live))
	for i, l := range live {
		listed[i] = Launcher{Flavours: l.flavours}
	}
	return listed, err
}
