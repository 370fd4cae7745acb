package thread

import (
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

// ReadOnly tells whether the thread must get no write and start no job.
func (r *Reconciliation) ReadOnly() bool {
	return r.deps.Gate.Thread(r.Policy, r.Repo, r.Stored).ReadOnly()
}

// WasReadOnly tells whether the thread was read-only at one of the Effects.
func (r *Reconciliation) WasReadOnly(effect int) bool {
	return effect < r.readOnlyEffects || r.ReadOnly()
}

// ReadOnly is also true during an effect from before the thread's adoption.
func (c *Commit) ReadOnly() bool {
	return c.gateClosed || c.beforeAdoption || c.Reconciliation.ReadOnly()
}

// checkGate asks again, since a reload or another replica may have made the repository read-only meanwhile.
func (c *Commit) checkGate() error {
	cfg := c.deps.Config()
	if c.Reconciliation.ReadOnly() || c.Repo.Adoption == 0 && cfg.Fingerprint == c.cfg.Fingerprint {
		return nil
	}
	repo, err := c.Tx.Repository(c.Repo.ID)
	c.gateClosed = c.deps.Gate.Thread(repo.PolicyIn(cfg), repo, c.Stored).ReadOnly()
	return err
}

// isAboutRun picks the effects that a read-only thread has too, as it follows the other bot's runs.
func isAboutRun(effect labels.Effect) bool {
	switch effect.(type) {
	case labels.StartRun, labels.CancelRun, labels.RetestRun, labels.RedoRun:
		return true
	}
	return false
}

// showNothing takes the place of show for a read-only thread.
func (c *Commit) showNothing() {
	if c.notes.Labels+c.notes.Check+c.notes.Status != "" {
		c.notes.forgetShown()
	}
	// If it turns writable without an adoption, a merge that fell due meanwhile waits for a new command.
	c.notes.Returned = true
}

// isReadOnly tells whether another thread, which need not be known, must not be written to.
func (c *Commit) isReadOnly(repo store.Repository, number int) (bool, error) {
	thread, err := c.Tx.Thread(store.ThreadID{RepositoryID: repo.ID, Number: number})
	return c.deps.Gate.Thread(repo.PolicyIn(c.deps.Config()), repo, thread).ReadOnly(), store.IgnoreNotFound(err)
}
