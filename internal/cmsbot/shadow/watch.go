package shadow

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/labels"
)

const keptCommands = 10

// Watch is what a comparison needs besides the thread's state. Its methods never
// change a slice in place, so a copy stays as it was.
type Watch struct {
	// Labels are those on GitHub, as of LabelsAt on its clock. That is zero until they are known.
	Labels   []string  `json:"labels,omitempty"`
	LabelsAt time.Time `json:"labels_at,omitzero"`
	// Commands are the latest that the bot did not carry out, oldest first.
	Commands []Command `json:"commands,omitempty"`
	// OpenedAt is zero until it is known.
	OpenedAt time.Time `json:"opened_at,omitzero"`
	// HasPast says that the thread's state covers all its life. AsFound says that
	// the part from before the shadowing was taken from cms-bot's labels.
	HasPast bool `json:"has_past,omitempty"`
	AsFound bool `json:"as_found,omitempty"`
}

// Command is one that the bot refused, did not understand, or dropped while it waited.
type Command struct {
	Kind       commands.Kind  `json:"kind"`
	Categories []string       `json:"categories,omitempty"`
	By         string         `json:"by"`
	CommentID  int64          `json:"comment_id,omitempty"`
	Verdict    labels.Verdict `json:"verdict"`
	Why        string         `json:"why,omitempty"`
}

// Explain says what became of the command.
func (c Command) Explain() string {
	what := fmt.Sprintf("The `%s` of `%s`", c.Kind, c.By)
	if c.Verdict == labels.Unclear {
		return what + " was not understood: " + c.Why
	}
	return what + " had no effect: " + c.Why
}

// SeeThread takes the labels from a read or a payload, unless newer ones are known.
func (w *Watch) SeeThread(t forge.Thread) {
	w.OpenedAt = t.CreatedAt
	switch {
	case !t.ReadAt.IsZero():
		w.Labels, w.LabelsAt = t.Labels, t.ReadAt
	case t.UpdatedAt.After(w.LabelsAt):
		w.Labels, w.LabelsAt = t.Labels, t.UpdatedAt
	}
}

// SeeEvent is SeeThread for an event that may be about a label. cms-bot changes
// several in one second, and their events come in any order: then only the change counts.
func (w *Watch) SeeEvent(e forge.ThreadEvent) {
	if e.Label == "" || !e.Thread.UpdatedAt.Equal(w.LabelsAt) {
		w.SeeThread(e.Thread)
		return
	}
	w.Labels = slices.DeleteFunc(slices.Clone(w.Labels), func(name string) bool { return strings.EqualFold(name, e.Label) })
	if e.Action == "labeled" {
		w.Labels = append(w.Labels, e.Label)
	}
}

// SeeAnswer keeps a command that had no effect, until its writer gives one like it that has.
func (w *Watch) SeeAnswer(a labels.Answer) {
	command := Command{Kind: a.Command.Kind, Categories: a.Command.Categories, By: a.To.Login, Verdict: a.Verdict, Why: a.Why}
	if a.Source.Origin == labels.FromComment {
		command.CommentID = a.Source.ID
	}
	w.Commands = slices.DeleteFunc(slices.Clone(w.Commands), func(old Command) bool {
		return old.By == command.By && old.Kind == command.Kind && slices.Equal(old.Categories, command.Categories)
	})
	if a.Verdict != labels.Done && a.Verdict != labels.Waiting && command.Kind != "" {
		w.Commands = append(w.Commands[max(0, len(w.Commands)-keptCommands+1):], command)
	}
}
