// Package shadow keeps the bot read-only while cms-bot is in charge, and compares what the
// bot would do with a pull request to what cms-bot has done. The JSON forms of its types are stored data.
package shadow

import (
	"fmt"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	// InShadow means that the configuration sets shadow.
	InShadow gate.Reason = "shadow"
	// Unadopted means that cms-bot's signatures have not been taken over yet.
	Unadopted gate.Reason = "unadopted"
)

// Gate is the write gate: the bot is read-only wherever cms-bot is still in charge.
type Gate struct{}

// Repository keeps one that has been in shadow mode read-only until it is adopted, even if
// cms_bot is removed from the configuration: its labels are still the only record of the signatures.
func (Gate) Repository(policy *config.Repository, repo store.Repository) gate.Reason {
	switch {
	case policy != nil && policy.Shadow:
		return InShadow
	case repo.Shadowed, policy != nil && policy.CMSBot != nil && repo.AdoptedAt.IsZero():
		return Unadopted
	}
	return gate.Writable
}

// Thread also keeps one read-only that the repository's latest adoption has not reached yet.
func (g Gate) Thread(policy *config.Repository, repo store.Repository, thread store.Thread) gate.Reason {
	reason := g.Repository(policy, repo)
	if !reason.ReadOnly() && policy != nil && policy.CMSBot != nil && thread.Adoption != repo.Adoption {
		return Unadopted
	}
	return reason
}

// Explain implements gate.Gate.
func (Gate) Explain(reason gate.Reason, repository string) string {
	if reason == InShadow {
		return repository + " is in shadow: cms-bot is in charge until shadow is removed from the configuration and `pleasetest adopt " + repository + "` is run"
	}
	return repository + " waits to be taken over from cms-bot: with cms_bot in the configuration, run `pleasetest adopt " + repository + "`"
}

// CheckConfig implements gate.Gate. Only loading a configuration with shadow anew undoes an adoption.
func (Gate) CheckConfig(policy *config.Repository, repo store.Repository) error {
	if policy != nil && policy.Shadow && !repo.AdoptedAt.IsZero() {
		return fmt.Errorf("%s has been adopted, and this server still has it in shadow: reload its configuration", repo.Name)
	}
	return nil
}
