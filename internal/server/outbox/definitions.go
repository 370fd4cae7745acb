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
	return DefinitionsKind.Enqueue(tx, store.ThreadID{RepositoryID: repo.ID}, store.Bulk, struct{}{})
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
	err := s.Call(ctx, func(ctx context.Context) (err error) {
		label.NodeID, err = s.Client.CreateLabel(ctx, label)
		return err
	})
	switch err = s.explainRefusal(ctx, err); {
	case err == nil && label.NodeID == "":
		// It was there, so the list is out of date, as when another replica has defined them all.
		s.outbox.defined.forget(s.Repo.ID)
	case err == nil || forge.IsRefusal(err):
		s.outbox.defined.add(s.Repo.ID, label)
	default:
		return err
	}
	return nil
}

// definedLabels remembers which labels each repository has: their NodeIDs, by lower-case name.
type definedLabels struct {
	mu  sync.Mutex
	ids map[int64]map[string]string
}

func (d *definedLabels) has(repositoryID int64, name string) (has, listed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, has = d.ids[repositoryID][strings.ToLower(name)]
	return has, d.ids[repositoryID] != nil
}

// nodeIDs has an empty one for each label that it does not know.
func (d *definedLabels) nodeIDs(repositoryID int64, names []string) []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return lists.Map(names, func(name string) string { return d.ids[repositoryID][strings.ToLower(name)] })
}

func (d *definedLabels) forget(repositoryID int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.ids, repositoryID)
}

func (d *definedLabels) add(repositoryID int64, label forge.Label) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if ids := d.ids[repositoryID]; ids != nil {
		ids[strings.ToLower(label.Name)] = label.NodeID
	}
}

func (d *definedLabels) set(repositoryID int64, all []forge.Label) {
	ids := make(map[string]string, len(all))
	for _, label := range all {
		ids[strings.ToLower(label.Name)] = label.NodeID
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ids == nil {
		d.ids = map[int64]map[string]string{}
	}
	d.ids[repositoryID] = ids
}
