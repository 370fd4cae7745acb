package outbox

import (
	"context"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/labels"
)

// LabelsKind sets the bot's labels on a thread.
var LabelsKind = Kind[Labels]{Rules: Rules{Name: "labels", Latest: true, WaitsFor: ThreadPermission, ShowsState: true, AfterRestore: Drop}, Send: sendLabels}

// Labels are those that a thread should have.
type Labels struct {
	Want []string `json:"want"`
	// A change in Rereads makes the sender read the labels before it trusts its memory.
	Rereads int `json:"doubts,omitempty"`
	// Thread is its name in GraphQL, if that is known.
	Thread string `json:"thread,omitempty"`
}

// OwnLabels returns the bot's labels under a policy, by lower-case name.
func OwnLabels(policy *config.Repository) map[string]labels.Definition {
	own := map[string]labels.Definition{}
	for _, d := range labels.Definitions(policy) {
		own[strings.ToLower(d.Name)] = d
	}
	return own
}

func hasLabel(list []string, name string) bool {
	return slices.ContainsFunc(list, func(other string) bool { return strings.EqualFold(other, name) })
}

// LabelsDiffer tells whether a thread that has some labels lacks a wanted one, or has an unwanted one of the bot's.
func LabelsDiffer(have, want []string, policy *config.Repository) bool {
	add, remove := labelChanges(have, want, nil, OwnLabels(policy))
	return len(add)+len(remove) > 0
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
func sendLabels(ctx context.Context, s *Sender, w Labels) error {
	if s.Tried() || w.Rereads != s.shown.LabelRereads {
		if err := s.rereadLabels(ctx); err != nil {
			return err
		}
		s.shown.LabelRereads = w.Rereads
	}
	own := OwnLabels(s.Policy)
	if err := s.swapLabels(ctx, w, own); err != nil {
		return err
	}
	// The first answer can reveal labels that the memory lacked.
	for range 2 {
		add, remove := labelChanges(s.shown.Labels, w.Want, s.shown.Placed, own)
		// Removals go first, so that a stale approval is never shown beside the label that replaces it.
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

func (s *Sender) rereadLabels(ctx context.Context) error {
	have, err := s.Client.Labels(ctx, s.Thread.Number)
	if err == nil {
		s.shown.Labels = have
		// A label that is missing here may have been deleted from the repository.
		s.outbox.defined.forget(s.Repo.ID)
	}
	return err
}

// prepareToAdd defines labels, and notes that they are the bot's before any of them can be on the thread.
func (s *Sender) prepareToAdd(ctx context.Context, names []string, own map[string]labels.Definition) error {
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
	return nil
}

func (s *Sender) addLabels(ctx context.Context, names []string, own map[string]labels.Definition) error {
	if err := s.prepareToAdd(ctx, names, own); err != nil || len(names) == 0 {
		return err
	}
	return s.Call(ctx, func(ctx context.Context) error {
		have, err := s.Client.AddLabels(ctx, s.Thread.Number, names)
		if have == nil {
			have = slices.Concat(s.shown.Labels, names)
		}
		if err == nil {
			s.shown.Labels = have
		}
		return err
	})
}

func (s *Sender) removeLabel(ctx context.Context, name string) error {
	return s.Call(ctx, func(ctx context.Context) error {
		have, err := s.Client.RemoveLabel(ctx, s.Thread.Number, name)
		if have == nil {
			have = slices.DeleteFunc(slices.Clone(s.shown.Labels), func(other string) bool { return other == name })
		}
		if err == nil {
			s.shown.Labels = have
		}
		return err
	})
}
