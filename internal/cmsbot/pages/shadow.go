package pages

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cmsbot/shadow"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/web"
)

func whyReadOnly(repo web.Repository) gate.Reason {
	return shadow.Gate{}.Repository(repo.Policy, repo.Repository)
}

func isReadOnly(repo web.Repository) bool { return whyReadOnly(repo).ReadOnly() }

// chosenRepositories returns the one that the query names, or else all that are read-only.
func chosenRepositories(c web.Call) ([]web.Repository, error) {
	name := c.URL.Query().Get("repository")
	if name == "" {
		return c.ServedWhere(isReadOnly)
	}
	repo, err := c.ServedNamed(name)
	if err == nil && !isReadOnly(repo) {
		err = api.Errorf(http.StatusConflict, "%s is not in shadow: its labels are this bot's own", repo.Name)
	}
	return []web.Repository{repo}, err
}

// disagreement is a row of the report, before it is put into words for the viewer.
type disagreement struct {
	repo store.Repository
	store.ShadowedPull
	shadow.Comparison
	lagging bool
}

// rank puts first what needs a look most.
func (d disagreement) rank() int {
	switch {
	case d.lagging:
		return 2
	case !d.MergedAt.IsZero():
		return 1
	}
	return 0
}

func reportShadow(c web.Call) (result api.ShadowReport, err error) {
	repos, err := chosenRepositories(c)
	if err != nil {
		return result, err
	}
	result.Repositories = []api.ShadowRepository{}
	var all []disagreement
	for _, repo := range repos {
		counts, found, err := tally(c.Tx(), repo)
		if err != nil {
			return result, err
		}
		result.Repositories, all = append(result.Repositories, counts), append(all, found...)
	}
	slices.SortStableFunc(all, func(a, b disagreement) int { return cmp.Compare(a.rank(), b.rank()) })
	result.Page, err = web.PageOf(c, all, func(d disagreement) api.ShadowPull { return d.describe(c) })
	return result, err
}

func tally(tx *store.Tx, repo web.Repository) (counts api.ShadowRepository, found []disagreement, err error) {
	reason := whyReadOnly(repo)
	counts = api.ShadowRepository{Name: repo.Name, Silent: string(reason), Why: shadow.Gate{}.Explain(reason, repo.Name) + ".", AsFound: []int{}}
	rows, err := tx.ShadowedPulls(repo.ID)
	for _, row := range rows {
		d := disagreement{repo: repo.Repository, ShadowedPull: row}
		if d.Comparison, err = shadow.Decode(row.Body); err != nil {
			return counts, nil, err
		}
		open := row.Body != "" && row.MergedAt.IsZero()
		if open && d.AsFound {
			counts.AsFound = append(counts.AsFound, row.Number)
		}
		switch since := d.Since(); {
		case row.Body == "":
			counts.Unread++
		case !open && !d.MergeDue.IsZero():
			counts.Merged++
			counts.MergedAlike++
		case !open:
			counts.Merged++
			found = append(found, d)
		case since.IsZero():
			counts.Agreeing++
		case tx.Now().Sub(since) < shadow.Lag:
			counts.Lagging++
			d.lagging = true
			found = append(found, d)
		default:
			counts.Differing++
			found = append(found, d)
		}
	}
	counts.Compared = counts.Agreeing + counts.Lagging + counts.Differing
	return counts, found, err
}

func (d disagreement) describe(c web.Call) api.ShadowPull {
	pull := api.ShadowPull{
		Repository: d.repo.Name, Number: d.Number, URL: fmt.Sprintf("%s/pull/%d", d.repo.HTMLURL, d.Number), Title: d.Title, Author: d.Author,
		State: "open", Since: d.Since(), Lagging: d.lagging, AsFound: d.AsFound, WouldMerge: !d.MergeDue.IsZero(),
		Add: []api.ShadowLabel{}, Remove: []api.ShadowLabel{}, Blockers: []string{},
	}
	if !d.MergedAt.IsZero() {
		pull.State, pull.Since = "merged", d.MergedAt
	}
	for _, why := range d.Blockers {
		pull.Blockers = append(pull.Blockers, c.HidePulls(d.repo, why, true))
	}
	for _, difference := range d.Differences {
		label := api.ShadowLabel{Name: difference.Label, Why: c.HidePulls(d.repo, difference.Why, true), Since: difference.Since}
		if command := difference.Command; command != nil {
			label.Why += " " + c.HidePulls(d.repo, command.Explain(), false)
			if command.CommentID != 0 {
				label.CommentURL = fmt.Sprintf("%s#issuecomment-%d", pull.URL, command.CommentID)
			}
		}
		if difference.Ours {
			pull.Add = append(pull.Add, label)
		} else {
			pull.Remove = append(pull.Remove, label)
		}
	}
	return pull
}
