package bot

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cmsbot/shadow"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

// silent tells whether the thread must owe no write and start no job.
func (p *pass) silent() bool { return p.gate.Thread(p.policy, p.repo, p.stored).ReadOnly() }

// awaitsAdoption tells whether the repository has been adopted, and this thread not yet.
func (p *pass) awaitsAdoption() bool {
	return p.silent() && !p.gate.Repository(p.policy, p.repo).ReadOnly()
}

// markAdopted lets the thread speak. The effects that the pass has gathered so far stay
// silent: they write nothing, and their runs are only followed.
func (p *pass) markAdopted() {
	p.stored.Adoption, p.silentEffects = p.repo.Adoption, len(p.effects)
	if p.stored.State != "" {
		p.notes.forgetShown()
	}
	p.notes.Returned = false
}

// adoptIfNew lets a thread speak that was opened after the adoption, and so has no past with cms-bot.
func (p *pass) adoptIfNew(t forge.Thread) {
	if p.awaitsAdoption() && t.CreatedAt.After(p.repo.AdoptedAt) {
		p.markAdopted()
	}
}

// forgetShown has all of a thread drawn afresh, since cms-bot has been at work on it.
func (n *notes) forgetShown() {
	n.Labels, n.Check, n.Status, n.Substance, n.MergeOwed = "", "", "", "", false
	n.LabelDoubts++
}

// silent is also true during an effect from before the thread's adoption.
func (c *commitment) silent() bool { return c.silenced || c.beforeAdoption || c.pass.silent() }

// checkSilence looks again, since a reload or another replica may have silenced the repository meanwhile.
func (c *commitment) checkSilence() error {
	cfg := c.config.Load()
	if c.pass.silent() || c.repo.Adoption == 0 && cfg.Fingerprint == c.cfg.Fingerprint {
		return nil
	}
	repo, err := c.tx.Repository(c.repo.ID)
	c.silenced = c.gate.Thread(repo.PolicyIn(cfg), repo, c.stored).ReadOnly()
	return err
}

// checkReloaded fails on a server that still has shadow when another has adopted the repository.
// It would swallow commands and writes, so it leaves them to the others. Only loading shadow anew turns back.
func checkReloaded(policy *config.Repository, repo store.Repository) error {
	if policy != nil && policy.Shadow && !repo.AdoptedAt.IsZero() {
		return fmt.Errorf("%s has been adopted, and this server still has it in shadow: reload its configuration", repo.Name)
	}
	return nil
}

// isAboutRun picks the effects that a silent thread has too, as it follows cms-bot's runs.
func isAboutRun(effect labels.Effect) bool {
	switch effect.(type) {
	case labels.StartRun, labels.CancelRun, labels.RetestRun:
		return true
	}
	return false
}

// keepQuiet takes the place of showing a silent thread.
func (c *commitment) keepQuiet() error {
	if c.notes.Labels+c.notes.Check+c.notes.Status != "" {
		c.notes.forgetShown()
	}
	// If the silence ends without an adoption, a merge that fell due in it waits for a new command.
	c.notes.Returned = true
	return nil
}

// isSilent tells whether another thread, which need not be known, must not be written to.
func (c *commitment) isSilent(repo store.Repository, number int) (bool, error) {
	thread, err := c.tx.Thread(store.ThreadID{RepositoryID: repo.ID, Number: number})
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return c.gate.Thread(repo.PolicyIn(c.config.Load()), repo, thread).ReadOnly(), err
}

// whySilent is empty for a repository that may be written to. With the id 0 it goes by the name.
func (b *Bot) whySilent(tx *store.Tx, id int64, name string) (string, error) {
	err := gate.Check(b.gate, tx, b.config.Load(), id, name)
	if silent, ok := errors.AsType[*gate.Error](err); ok {
		return silent.Error(), nil
	}
	return "", err
}

func (b *Bot) readWhySilent(ctx context.Context, id int64, name string) (why string, err error) {
	err = b.store.Read(ctx, func(tx *store.Tx) (err error) {
		why, err = b.whySilent(tx, id, name)
		return err
	})
	return why, err
}

// whyNoBuild is empty unless an integration build belongs to a silent repository.
func (b *Bot) whyNoBuild(ctx context.Context, d *config.IntegrationBuild) (string, error) {
	return b.readWhySilent(ctx, 0, d.Branches[0].Repository)
}

// mayWrite is the last guard: whatever came to be owed, no write reaches a silent repository.
func (b *Bot) mayWrite(ctx context.Context, repo forge.Repository) error {
	why, err := b.readWhySilent(ctx, repo.ID, repo.FullName)
	if why != "" {
		return &forge.RefusedError{Status: http.StatusForbidden, Message: why}
	}
	return err
}

// withoutSilent leaves out the failed deliveries of silent repositories, since even to ask for one
// again is a write. Those about the App itself are asked for only if some repository speaks.
func (b *Bot) withoutSilent(ctx context.Context, lost []forge.DeliveryAttempt) ([]forge.DeliveryAttempt, error) {
	repos, err := b.repositories(ctx)
	cfg, silent := b.config.Load(), map[int64]bool{}
	speaks := func(policy *config.Repository) bool {
		i := slices.IndexFunc(repos, func(repo store.Repository) bool { return repo.PolicyName == policy.Name })
		return i < 0 && policy.CMSBot == nil || i >= 0 && !b.gate.Repository(policy, repos[i]).ReadOnly()
	}
	if err != nil || !slices.ContainsFunc(cfg.Repositories, speaks) {
		return nil, err
	}
	for _, repo := range repos {
		silent[repo.ID] = b.gate.Repository(repo.PolicyIn(cfg), repo).ReadOnly()
	}
	return slices.DeleteFunc(lost, func(attempt forge.DeliveryAttempt) bool { return silent[attempt.RepositoryID] }), nil
}

func (b *Bot) logSilence(repo store.Repository, reason gate.Reason) {
	log := b.log.Warn
	if reason == shadow.InShadow {
		log = b.log.Info
	}
	log("writing nothing to a repository", zap.String("repository", repo.Name), zap.String("why", b.gate.Explain(reason, repo.Name)))
}
