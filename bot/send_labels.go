package bot

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

// ownLabels returns the bot's labels under a policy, by lower-case name.
func ownLabels(policy *config.Repository) map[string]labels.Definition {
	own := map[string]labels.Definition{}
	for _, d := range labels.Definitions(policy) {
		own[strings.ToLower(d.Name)] = d
	}
	return own
}

func hasLabel(list []string, name string) bool {
	return slices.ContainsFunc(list, func(other string) bool { return strings.EqualFold(other, name) })
}

// labelChanges returns what turns have into want. It removes only labels that
// are the bot's own by name, or that the bot placed.
func labelChanges(have, want, placed []string, own map[string]labels.Definition) (add, remove []string) {
	for _, name := range want {
		if !hasLabel(have, name) {
			add = append(add, name)
		}
	}
	for _, name := range have {
		if _, isOwn := own[strings.ToLower(name)]; !hasLabel(want, name) && (isOwn || hasLabel(placed, name)) {
			remove = append(remove, name)
		}
	}
	return add, remove
}

// sendLabels adds and removes single labels. It never replaces the set, which
// would take away what someone else has just added.
func (s *sender) sendLabels(ctx context.Context, w labelsWrite) error {
	if s.owed.Tried || w.Doubts != s.shown.LabelDoubts {
		have, err := s.client.Labels(ctx, s.id.Number)
		if err != nil {
			return err
		}
		s.shown.Labels, s.shown.LabelDoubts = have, w.Doubts
		// A label that is missing here may have been deleted from the repository.
		s.defined.forget(s.repo.ID)
	}
	own := ownLabels(s.policy)
	// The first answer can reveal labels that the memory lacked.
	for range 2 {
		add, remove := labelChanges(s.shown.Labels, w.Want, s.shown.Placed, own)
		// Removals go first, so that a stale approval never stands beside the news.
		for _, name := range remove {
			if err := s.removeLabel(ctx, name); err != nil {
				return err
			}
		}
		if err := s.addLabels(ctx, add, own); err != nil {
			return err
		}
	}
	s.shown.Placed = w.Want
	return nil
}

func (s *sender) addLabels(ctx context.Context, names []string, own map[string]labels.Definition) error {
	if len(names) == 0 {
		return nil
	}
	for _, name := range names {
		definition, ok := own[strings.ToLower(name)]
		if !ok {
			definition = labels.PersonalDefinition(name)
		}
		if err := s.define(ctx, definition); err != nil {
			return err
		}
		if !hasLabel(s.shown.Placed, name) {
			s.shown.Placed = append(s.shown.Placed, name)
		}
	}
	return s.write(ctx, func(ctx context.Context) error {
		have, err := s.client.AddLabels(ctx, s.id.Number, names)
		if have == nil {
			have = slices.Concat(s.shown.Labels, names)
		}
		if err == nil {
			s.shown.Labels = have
		}
		return err
	})
}

func (s *sender) removeLabel(ctx context.Context, name string) error {
	return s.write(ctx, func(ctx context.Context) error {
		have, err := s.client.RemoveLabel(ctx, s.id.Number, name)
		if have == nil {
			have = slices.DeleteFunc(slices.Clone(s.shown.Labels), func(other string) bool { return other == name })
		}
		if err == nil {
			s.shown.Labels = have
		}
		return err
	})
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
	d.names[repositoryID] = names
}

// define creates a label unless the repository has it. GitHub would otherwise
// create it on first use, grey and unexplained.
func (s *sender) define(ctx context.Context, d labels.Definition) error {
	if _, listed := s.defined.has(s.repo.ID, d.Name); !listed {
		existing, err := s.client.RepositoryLabels(ctx)
		if err != nil {
			return err
		}
		s.defined.set(s.repo.ID, existing)
	}
	if has, _ := s.defined.has(s.repo.ID, d.Name); has {
		return nil
	}
	label := forge.Label{Name: d.Name, Colour: d.Colour, Description: d.Description}
	err := s.write(ctx, func(ctx context.Context) error { return s.client.CreateLabel(ctx, label) })
	if err = s.explainRefusal(ctx, err); err == nil || isRefusal(err) {
		s.defined.add(s.repo.ID, label.Name)
		return nil
	}
	return err
}

func (s *sender) sendDefinitions(ctx context.Context) error {
	for _, d := range labels.Definitions(s.policy) {
		if err := s.define(ctx, d); err != nil {
			return err
		}
	}
	return nil
}

// oweDefinitions has a repository's labels created, if its policy has new ones.
func oweDefinitions(tx *store.Tx, repo store.Repository, policy *config.Repository) error {
	changed, err := tx.SetLabelDigest(repo.ID, definitionsDigest(policy))
	if err != nil || !changed {
		return err
	}
	return desire(tx, store.ThreadID{RepositoryID: repo.ID}, writeDefinitions, store.Cosmetic, struct{}{})
}

func definitionsDigest(policy *config.Repository) string {
	var names []string
	for _, d := range labels.Definitions(policy) {
		names = append(names, d.Name)
	}
	return digest(names...)
}
