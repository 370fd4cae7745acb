// Package gate says where the bot is read-only, because another bot is in charge there.
// A read-only repository or thread is followed, but no write is queued for it and no job starts.
package gate

import (
	"errors"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Gate decides what is read-only. A policy is nil if the configuration has none for the repository.
type Gate interface {
	Repository(policy *config.Repository, repo store.Repository) Reason
	// Thread is read-only whenever its repository is, and may be for longer.
	Thread(policy *config.Repository, repo store.Repository, thread store.Thread) Reason
	// Explain tells a person why a repository is read-only, and what ends that.
	Explain(reason Reason, repository string) string
	// CheckConfig fails if another replica has made a repository writable that this one's configuration
	// still has read-only. This one would swallow commands and writes, so it must leave them to the others.
	CheckConfig(policy *config.Repository, repo store.Repository) error
}

// Reason is why something is read-only. Its values appear in the API.
type Reason string

// Writable is the absence of a reason.
const Writable Reason = ""

// ReadOnly tells whether there is a reason.
func (r Reason) ReadOnly() bool { return r != Writable }

// Error refuses something that was asked of a read-only repository.
type Error struct {
	Repository string
	Reason     Reason
	Message    string
}

func (e *Error) Error() string { return e.Message }

// Check returns an *Error if a repository is read-only. It need not be stored yet.
// With the id 0 it is found by its name. Without a gate nothing may be written.
func Check(g Gate, tx *store.Tx, cfg *config.Config, id int64, name string) error {
	if g == nil {
		return errors.New("no write gate is set, so nothing may be written to " + name)
	}
	var repo store.Repository
	var err error
	if id != 0 {
		repo, err = tx.Repository(id)
	} else {
		repo, err = tx.RepositoryNamed(name)
	}
	if errors.Is(err, store.ErrNotFound) {
		repo = store.Repository{Name: name}
	} else if err != nil {
		return err
	}
	if reason := g.Repository(repo.PolicyIn(cfg), repo); reason.ReadOnly() {
		return &Error{Repository: repo.Name, Reason: reason, Message: g.Explain(reason, repo.Name)}
	}
	return nil
}

// Open is the gate under which everything is writable, for tests that are not about another bot.
type Open struct{}

// Repository implements Gate.
func (Open) Repository(*config.Repository, store.Repository) Reason { return Writable }

// Thread implements Gate.
func (Open) Thread(*config.Repository, store.Repository, store.Thread) Reason { return Writable }

// Explain implements Gate.
func (Open) Explain(Reason, string) string { return "" }

// CheckConfig implements Gate.
func (Open) CheckConfig(*config.Repository, store.Repository) error { return nil }

// WhyReadOnly is Check with the refusal as a sentence, which is empty for a writable repository.
func WhyReadOnly(g Gate, tx *store.Tx, cfg *config.Config, id int64, name string) (string, error) {
	err := Check(g, tx, cfg, id, name)
	if readOnly, ok := errors.AsType[*Error](err); ok {
		return readOnly.Message, nil
	}
	return "", err
}
