// Package listing keeps the lists of open pull requests. The bot writes an entry
// when a thread changes, so that a page reads as many rows as it shows.
package listing

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/labels"
)

// The name of a list is one of these, followed by a category or a login, or by
// nothing for all. They are stored data.
const (
	open     = "open/"
	ready    = "ready/"
	awaiting = "awaiting/"
	heldBy   = "held/"
)

// Summary is what a list shows of a pull request. Its JSON form is stored data.
type Summary struct {
	Title    string    `json:"title"`
	Author   string    `json:"author"`
	Base     string    `json:"base"`
	Head     string    `json:"head"`
	Draft    bool      `json:"draft,omitempty"`
	Urgent   bool      `json:"urgent,omitempty"`
	Ready    bool      `json:"ready,omitempty"`
	Verdict  string    `json:"verdict"`
	Tests    string    `json:"tests"`
	Blockers []Blocker `json:"blockers,omitempty"`
}

// Blocker is the stored form of a labels.Blocker, without its people.
type Blocker struct {
	Kind    string `json:"kind"`
	Subject string `json:"subject,omitempty"`
	Failed  bool   `json:"failed,omitempty"`
	Why     string `json:"why"`
}

// Of returns a thread's entry, or false unless it is an open pull request that the bot handles.
func Of(thread wording.Thread) (store.PullEntry, bool) {
	v := thread.View
	if !v.PullRequest || v.State != labels.Open || v.Standing == labels.Ignored || v.Standing == labels.Unknown {
		return store.PullEntry{}, false
	}
	verdict, title := thread.Verdict()
	summary := Summary{
		Title: v.Title, Author: v.Author.Login, Base: v.Base, Head: v.Head, Draft: v.Draft, Urgent: v.Urgent,
		Ready: verdict == wording.Green, Verdict: title, Tests: string(v.Tests),
	}
	for _, b := range v.Blockers {
		summary.Blockers = append(summary.Blockers, Blocker{string(b.Kind), b.Subject, b.Failed, thread.Why(b)})
	}
	// A summary holds only plain values, which always marshal.
	body, _ := json.Marshal(summary)
	author := cmp.Or(v.Author.ListedAs, strings.ToLower(v.Author.Login))
	return store.PullEntry{Summary: string(body), Author: author, Lists: listsOf(v, summary.Ready)}, true
}

func listsOf(v labels.View, isReady bool) []string {
	var lists []string
	// The nameless category is that of all pull requests.
	for _, category := range append([]labels.Category{{}}, v.Categories...) {
		lists = append(lists, open+category.Name)
		if isReady {
			lists = append(lists, ready+category.Name)
		}
		if category.Status == labels.Pending && !v.Draft {
			lists = append(lists, awaiting+category.Name)
		}
	}
	for _, holder := range v.Holders {
		lists = append(lists, heldBy+strings.ToLower(holder))
	}
	slices.Sort(lists)
	return slices.Compact(lists)
}

// Filter chooses pull requests. Its zero value takes all.
type Filter struct {
	// Category takes those that it must sign.
	Category string
	// Signer takes those that wait for a signature of theirs, or that they hold.
	Signer config.People
	Ready  bool
}

// Lists returns those of a repository that together hold what the filter takes.
func (f Filter) Lists(repositoryID int64, policy *config.Repository) []store.PullList {
	only := ""
	if f.Category != "" {
		categories := Categories(policy)
		i := slices.IndexFunc(categories, func(c config.Category) bool { return strings.EqualFold(c.Name, f.Category) })
		if i < 0 {
			return nil
		}
		only = categories[i].Name
	}
	switch {
	case f.Signer.Empty() && f.Ready:
		return []store.PullList{{RepositoryID: repositoryID, Name: ready + only}}
	case f.Signer.Empty():
		return []store.PullList{{RepositoryID: repositoryID, Name: open + only}}
	case f.Ready:
		return nil
	}
	return f.signerLists(repositoryID, policy, only)
}

func (f Filter) signerLists(repositoryID int64, policy *config.Repository, only string) (lists []store.PullList) {
	notBy := ""
	if policy.Rules.ForbidSelfSigning && len(f.Signer.Logins) > 0 {
		notBy = f.Signer.Logins[0]
	}
	for _, category := range Categories(policy) {
		signs := slices.ContainsFunc(f.Signer.Logins, category.Signers.HasLogin) ||
			slices.ContainsFunc(f.Signer.Teams, func(team string) bool { return slices.Contains(category.Signers.Teams, team) })
		if signs && (only == "" || only == category.Name) {
			lists = append(lists, store.PullList{RepositoryID: repositoryID, Name: awaiting + category.Name, NotBy: notBy})
		}
	}
	if only == "" {
		for _, login := range f.Signer.Logins {
			lists = append(lists, store.PullList{RepositoryID: repositoryID, Name: heldBy + login})
		}
	}
	return lists
}

// Categories returns all that a pull request can require under a policy.
func Categories(policy *config.Repository) []config.Category {
	categories := lists.Map(policy.Categories, func(category *config.Category) config.Category { return *category })
	if policy.Rules.AnySignerForUnowned {
		categories = append(categories, config.Category{Name: config.UnownedCategory, Signers: policy.Signers()})
	}
	return categories
}

// Places merges lists, and returns up to limit of the places that follow one.
func Places(tx *store.Tx, lists []store.PullList, after store.ListPlace, limit int) ([]store.ListPlace, error) {
	var places []store.ListPlace
	for _, list := range lists {
		more, err := tx.PullsAfter(list, after, limit)
		if err != nil {
			return nil, err
		}
		places = append(places, more...)
	}
	slices.SortFunc(places, func(a, b store.ListPlace) int {
		return cmp.Or(b.ChangedAt.Compare(a.ChangedAt), cmp.Compare(b.Thread.Number, a.Thread.Number),
			cmp.Compare(b.Thread.RepositoryID, a.Thread.RepositoryID))
	})
	places = slices.CompactFunc(places, func(a, b store.ListPlace) bool { return a.Thread == b.Thread })
	return places[:min(len(places), limit)], nil
}

// Read returns the summary of a listed pull request, or store.ErrNotFound.
func Read(tx *store.Tx, id store.ThreadID) (summary Summary, err error) {
	body, err := tx.PullSummary(id)
	if err != nil {
		return summary, err
	}
	if err := json.Unmarshal([]byte(body), &summary); err != nil {
		return summary, fmt.Errorf("the summary of pull request %d of repository %d: %w", id.Number, id.RepositoryID, err)
	}
	return summary, nil
}
