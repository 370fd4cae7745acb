package repos

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

// People ties each configured login to the account that first had it, so that
// someone who renames keeps their rights and a freed login inherits none.
type People struct {
	Store *store.Store

	mu sync.RWMutex
	// configured is sorted.
	configured []string
	pins       map[string]int64
	// absent are the logins that GitHub did not know, which are not asked for again.
	absent map[string]bool
}

// Configure takes a configuration's logins. It frees those that are no longer
// named, so that one that is put back later names whoever has it then.
func (p *People) Configure(ctx context.Context, cfg *config.Config) error {
	logins := slices.Sorted(slices.Values(cfg.Logins()))
	p.mu.Lock()
	p.configured, p.absent = logins, map[string]bool{}
	p.mu.Unlock()
	named := map[string]bool{}
	for _, login := range logins {
		named[login] = true
	}
	for _, repo := range cfg.Repositories {
		owner, _, _ := strings.Cut(strings.ToLower(repo.Name), "/")
		named[owner] = true
	}
	err := p.Store.Write(ctx, func(tx *store.Tx) error {
		pins, err := tx.Pins()
		for login := range pins {
			if err == nil && !named[login] {
				err = tx.Unpin(login)
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return p.refresh(ctx)
}

// refresh reads the pins that other replicas have made.
func (p *People) refresh(ctx context.Context) error {
	return p.Store.Read(ctx, func(tx *store.Tx) error {
		pins, err := tx.Pins()
		if err == nil {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.pins = pins
		}
		return err
	})
}

// Pinned returns the id of the account that a login is tied to, or 0.
func (p *People) Pinned(login string) int64 {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.pins[login]
}

// pin ties a login to an account unless it is tied already, and returns the account that it is tied to.
func (p *People) pin(ctx context.Context, login string, id int64) (int64, error) {
	if pinned := p.Pinned(login); pinned != 0 {
		return pinned, nil
	}
	var pins map[string]int64
	err := p.Store.Write(ctx, func(tx *store.Tx) (err error) {
		if err := tx.Pin(login, id); err != nil {
			return err
		}
		pins, err = tx.Pins()
		return err
	})
	if err != nil {
		return 0, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pins = pins
	return pins[login], nil
}

// unpinned returns the configured logins that GitHub has yet to be asked about.
func (p *People) unpinned() []string {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return slices.DeleteFunc(slices.Clone(p.configured), func(login string) bool { return p.pins[login] != 0 || p.absent[login] })
}

func (p *People) markAbsent(login string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.absent[login] = true
}

// Identify finds the login under which the configuration knows an account.
func (p *People) Identify(ctx context.Context, user forge.User) (labels.Person, error) {
	person, login := labels.Person{ID: user.ID, Login: user.Login}, strings.ToLower(user.Login)
	if user.ID == 0 {
		return person, nil
	}
	p.mu.RLock()
	_, configured := slices.BinarySearch(p.configured, login)
	if i := slices.IndexFunc(p.configured, func(old string) bool { return p.pins[old] == user.ID }); i >= 0 {
		person.ListedAs = p.configured[i]
	}
	p.mu.RUnlock()
	if !configured {
		return person, nil
	}
	pinned, err := p.pin(ctx, login, user.ID)
	if pinned == user.ID {
		person.ListedAs = login
	}
	return person, err
}

// PinLogins ties each configured login to its account before anyone can take it over.
func (d *Directory) PinLogins(ctx context.Context, installationID int64) error {
	if err := d.People.refresh(ctx); err != nil {
		return err
	}
	for _, login := range d.People.unpinned() {
		user, err := d.GitHub.UserByLogin(ctx, installationID, login)
		if errors.Is(err, forge.ErrNotFound) {
			d.Log.Warn("the configuration names an account that does not exist; whoever registers it gets its rights",
				zap.String("login", login))
			d.People.markAbsent(login)
			continue
		}
		if err == nil {
			_, err = d.People.pin(ctx, login, user.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
