package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cmsbot/shadow"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

func (s *server) addShadowRoutes() {
	addResource(s, resource[api.ShadowReport]{api: "shadow", page: "/shadow", template: "shadow.html", load: s.reportShadow})
}

func (r servedRepository) silence() gate.Reason {
	return shadow.Gate{}.Repository(r.policy, r.Repository)
}

// silentRepositories asks about the viewer's access only to those that are silent.
func (s *server) silentRepositories(c call) (silent []servedRepository, err error) {
	all, err := c.tx.Repositories()
	for _, repo := range all {
		if repo, served := s.withPolicy(repo); served && repo.silence().ReadOnly() && c.viewer.sees(repo.Repository) {
			silent = append(silent, repo)
		}
	}
	return silent, err
}

func unadopted(silent []servedRepository) (names []string) {
	for _, repo := range silent {
		if repo.silence() == shadow.Unadopted {
			names = append(names, repo.Name)
		}
	}
	return names
}

func (s *server) chooseSilent(c call) ([]servedRepository, error) {
	name := c.URL.Query().Get("repository")
	if name == "" {
		return s.silentRepositories(c)
	}
	repo, err := s.servedNamed(c, name)
	if err == nil && !repo.silence().ReadOnly() {
		err = api.Errorf(http.StatusConflict, "%s is not in shadow: its labels are this bot's own", repo.Name)
	}
	return []servedRepository{repo}, err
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

func (s *server) reportShadow(c call) (report api.ShadowReport, err error) {
	repos, err := s.chooseSilent(c)
	if err != nil {
		return report, err
	}
	report.Repositories = []api.ShadowRepository{}
	var all []disagreement
	for _, repo := range repos {
		counts, found, err := c.tallyShadow(repo)
		if err != nil {
			return report, err
		}
		report.Repositories, all = append(report.Repositories, counts), append(all, found...)
	}
	slices.SortStableFunc(all, func(a, b disagreement) int { return cmp.Compare(a.rank(), b.rank()) })
	report.Page, err = pageByPosition(c, all, c.describeDisagreement)
	return report, err
}

func (c call) tallyShadow(repo servedRepository) (counts api.ShadowRepository, found []disagreement, err error) {
	reason := repo.silence()
	counts = api.ShadowRepository{Name: repo.Name, Silent: string(reason), Why: shadow.Gate{}.Explain(reason, repo.Name) + ".", AsFound: []int{}}
	rows, err := c.tx.ShadowedPulls(repo.ID)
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
		case c.tx.Now().Sub(since) < shadow.Lag:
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

func (c call) describeDisagreement(d disagreement) (api.ShadowPull, error) {
	pull := api.ShadowPull{
		Repository: d.repo.Name, Number: d.Number, URL: fmt.Sprintf("%s/pull/%d", d.repo.HTMLURL, d.Number), Title: d.Title, Author: d.Author,
		State: "open", Since: d.Since(), Lagging: d.lagging, AsFound: d.AsFound, WouldMerge: !d.MergeDue.IsZero(),
		Add: []api.ShadowLabel{}, Remove: []api.ShadowLabel{}, Blockers: []string{},
	}
	if !d.MergedAt.IsZero() {
		pull.State, pull.Since = "merged", d.MergedAt
	}
	for _, why := range d.Blockers {
		pull.Blockers = append(pull.Blockers, c.hidePulls(d.repo, why, true))
	}
	for _, difference := range d.Differences {
		label := api.ShadowLabel{Name: difference.Label, Why: c.hidePulls(d.repo, difference.Why, true), Since: difference.Since}
		if command := difference.Command; command != nil {
			label.Why += " " + c.hidePulls(d.repo, command.Explain(), false)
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
	return pull, nil
}
