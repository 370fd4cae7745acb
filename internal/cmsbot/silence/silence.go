// Package silence says where the bot must keep quiet because cms-bot is in charge.
// A silent repository or thread is followed, but nothing is written to it or left
// owing, and no job starts for it.
package silence

import (
	"errors"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Reason is why the bot keeps quiet. Its values appear in the API.
type Reason string

// The reasons.
const (
	// None lets the bot speak.
	None Reason = ""
	// Shadow means that the configuration sets shadow.
	Shadow Reason = "shadow"
	// Unadopted means that cms-bot's signatures have not been taken over yet.
	Unadopted Reason = "unadopted"
)

// Silent tells whether there is a reason.
func (r Reason) Silent() bool { return r != None }

// Of returns why a repository is silent. The policy is nil if there is none.
// One that has been shadowed waits for adoption even if cms_bot is removed too,
// since its labels are still the only record of the signatures.
func Of(policy *config.Repository, repo store.Repository) Reason {
	switch {
	case policy != nil && policy.Shadow:
		return Shadow
	case repo.Shadowed, policy != nil && policy.CMSBot != nil && repo.AdoptedAt.IsZero():
		return Unadopted
	}
	return None
}

// OfThread returns why a thread is silent: its repository is, or the thread has
// not had its part in the repository's present adoption.
func OfThread(policy *config.Repository, repo store.Repository, thread store.Thread) Reason {
	reason := Of(policy, repo)
	if reason == None && policy != nil && policy.CMSBot != nil && thread.Adoption != repo.Adoption {
		return Unadopted
	}
	return reason
}

// Explain says why a repository is silent, and what ends that.
func (r Reason) Explain(repository string) string {
	if r == Shadow {
		return repository + " is in shadow: cms-bot is in charge until shadow is removed from the configuration and `pleasetest adopt " + repository + "` is run"
	}
	return repository + " waits to be taken over from cms-bot: with cms_bot in the configuration, run `pleasetest adopt " + repository + "`"
}

// Under is Of with the policy that a configuration has for the repository, served or not.
func Under(cfg *config.Config, repo store.Repository) Reason { return Of(repo.PolicyIn(cfg), repo) }

// ThreadUnder is OfThread in the same way.
func ThreadUnder(cfg *config.Config, repo store.Repository, thread store.Thread) Reason {
	return OfThread(repo.PolicyIn(cfg), repo, thread)
}

// Error refuses something that was asked of a silent repository.
type Error struct {
	Repository string
	Reason     Reason
}

func (e *Error) Error() string { return e.Reason.Explain(e.Repository) }

// Check returns an *Error if a repository is silent. It need not be stored yet.
// With the id 0 it is found by its name.
func Check(tx *store.Tx, cfg *config.Config, id int64, name string) error {
	var repo store.Repository
	var err error
	if id != 0 {
		repo, err = tx.Repository(id)
	} else {
		repo, err = tx.RepositoryNamed(name)
	}
	if errors.Is(err, store.ErrNotFound) {
		repo, err = store.Repository{Name: name}, nil
	}
	if reason := Under(cfg, repo); err == nil && reason.Silent() {
		return &Error{Repository: repo.Name, Reason: reason}
	}
	return err
}
