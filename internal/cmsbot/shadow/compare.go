package shadow

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/labels"
)

// Lag is how long one bot may be ahead of the other before that counts as a difference.
const Lag = 5 * time.Minute

// Comparison is one pull request as the two bots see it.
type Comparison struct {
	Title   string `json:"title"`
	Author  string `json:"author"`
	AsFound bool   `json:"as_found,omitempty"`
	// Differences are sorted by label.
	Differences []Difference `json:"differences,omitempty"`
	// MergeDue is since when the bot would have merged it. Otherwise Blockers say why not.
	MergeDue time.Time `json:"merge_due,omitzero"`
	Blockers []string  `json:"blockers,omitempty"`
}

// Difference is a label that one bot has and the other has not.
type Difference struct {
	Label string `json:"label"`
	// Ours tells a label that the bot would add from one that it would remove.
	Ours  bool      `json:"ours,omitempty"`
	Why   string    `json:"why"`
	Since time.Time `json:"since"`
	// Command is the last that had no effect here, and could account for the label.
	Command *Command `json:"command,omitempty"`
}

// Compare compares an open pull request anew. What differed before keeps its date.
func Compare(before Comparison, v labels.View, policy *config.Repository, w Watch, now time.Time) Comparison {
	c := Comparison{Title: v.Title, Author: v.Author.Login, AsFound: w.AsFound}
	for _, label := range v.Labels {
		if !containsFold(w.Labels, label.Name) {
			c.Differences = append(c.Differences, Difference{Label: label.Name, Ours: true, Why: label.Why})
		}
	}
	reasons := reasons{view: v, policy: policy}
	for _, name := range w.Labels {
		if _, wanted := reasons.ours(name); wanted {
			continue
		}
		if reason, owned := reasons.against(strings.ToLower(name)); owned {
			c.Differences = append(c.Differences, Difference{Label: name, Why: reason.why, Command: reason.lastOf(w.Commands, v)})
		}
	}
	slices.SortFunc(c.Differences, func(a, b Difference) int { return strings.Compare(a.Label, b.Label) })
	for i, d := range c.Differences {
		c.Differences[i].Since = now
		if j := slices.IndexFunc(before.Differences, func(old Difference) bool { return old.Label == d.Label && old.Ours == d.Ours }); j >= 0 {
			c.Differences[i].Since = before.Differences[j].Since
		}
	}
	if v.MergeDue {
		c.MergeDue = cmp.Or(before.MergeDue, now)
	} else {
		c.Blockers = reasons.againstMerging()
	}
	return c
}

// Since is when the oldest difference began, a merge that is due included. It is zero if the bots agree.
func (c Comparison) Since() time.Time {
	since := c.MergeDue
	for _, d := range c.Differences {
		if since.IsZero() || d.Since.Before(since) {
			since = d.Since
		}
	}
	return since
}

// Encode returns the stored form.
func (c Comparison) Encode() string {
	// It holds only plain values, which always marshal.
	body, _ := json.Marshal(c)
	return string(body)
}

// Decode reads the stored form. An empty one is the zero Comparison.
func Decode(body string) (c Comparison, err error) {
	if body != "" {
		err = json.Unmarshal([]byte(body), &c)
	}
	return c, err
}

func containsFold(list []string, name string) bool {
	return slices.ContainsFunc(list, func(other string) bool { return strings.EqualFold(other, name) })
}
