package outbox

import (
	"context"
	"strings"
	"sync"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/digest"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/labels"
)

// DefinitionsKind creates a repository's labels.
var DefinitionsKind = Kind[struct{}]{Rules: Rules{Name: "definitions", Latest: true, WaitsFor: ThreadPermission, AfterRestore: Resend}, Send: sendDefinitions}

// EnqueueDefinitions has a repository's labels created, if its policy has new ones.
func EnqueueDefinitions(tx *store.Tx, repo store.Repository, policy *config.Repository) error {
	changed, err := tx.SetLabelDigest(repo.ID, DefinitionsDigest(policy))
	if err != nil || !changed {
		return err
	}
	return DefinitionsKind.Enqueue(tx, store.ThreadID{RepositoryID: repo.ID}, store.Cosmetic, struct{}{})
}

// DefinitionsDigest changes when a policy's labels do.
func DefinitionsDigest(policy *config.Repository) string {
	names := lists.Map(labels.Definitions(policy), func(d labels.Definition) string { return d.Name })
	return digest.Of(names...)
}

func sendDefinitions(ctx context.Context, s *Sender, _ struct{}) error {
	for _, d := range labels.Definitions(s.Policy) {
		if err := s.define(ctx, d); err != nil {
			return err
		}
	}
	return nil
}

// define creates a label unless the repository has it. GitHub would otherwise
// create it on first use, grey and unexplained.
func (s *Sender) define(ctx context.Context, d labels.Definition) error {
	if _, listed := s.outbox.defined.has(s.Repo.ID, d.Name); !listed {
		existing, err := s.Client.RepositoryLabels(ctx)
		if err != nil {
			return err
		}
		s.outbox.defined.set(s.Repo.ID, existing)
	}
	if has, _ := s.outbox.defined.has(s.Repo.ID, d.Name); has {
		return nil
	}
	label := forge.Label{Name: d.Name, Colour: d.Colour, Description: d.Description}
	err := s.Call(ctx, func(ctx context.Context) error {
		_, err := s.Client.CreateLabel(ctx, label)
		return err
	})
	if err = s.explainRefusal(ctx, err); err == nil || forge.IsRefusal(err) {
		s.outbox.defined.add(s.Repo.ID, label.Name)
		return nil
	}
	return err
}

// definedLabels remembers which labels each repository has, by lower-case name.
type definedLabels struct {
	mu    sync.Mutex
	names map[int64]map[string]bool
}

func (d *definedLabels) has(repositoryID int64, name string) (has, listed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.names[repositoryID][strings.ToLower(name)], d.names[repositoryID] != nil
}

func (d *definedLabels) forget(repositoryID int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.names, repositoryID)
}

func (d *definedLabels) add(repositoryID int64, name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if names := d.names[repositoryID]; names != nil {
		names[strings.ToLower(name)] = true
	}
}

func (d *definedLabels) set(repositoryID int64, all []forge.Label) {
	names := make(map[string]bool, len(all))
	for _, label := range all {
		names[strings.ToLower(label.Name)] = true
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.names == nil {
		d.names = map[int64]map[string]bool{}
	}
	d.names[repositoryID] = names
}
