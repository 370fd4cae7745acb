package web

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/thread/listing"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const (
	// mostCountedPulls keeps the numbers on the tabs as cheap as a page.
	mostCountedPulls = 99
	pullCursorFormat = "%d.%d.%d"
)

var loginOrTeam = regexp.MustCompile(`^[\w-]{1,100}(/[\w.-]{1,100})?$`)

// pullSearch is a request for pull requests, limited to what the viewer sees.
type pullSearch struct {
	listing.Filter
	// seen are all the viewer's repositories, and chosen those that were asked for.
	seen, chosen []Repository
}

func (c Call) pullSearch() (search pullSearch, err error) {
	query := c.URL.Query()
	if search.seen, err = c.served(); err != nil {
		return search, err
	}
	search.chosen = search.seen
	if name := strings.TrimSpace(query.Get("repository")); name != "" {
		repo, err := c.ServedNamed(name)
		if err != nil {
			return search, err
		}
		search.chosen = []Repository{repo}
	}
	if text := query.Get("ready"); text != "" {
		if search.Ready, err = strconv.ParseBool(text); err != nil {
			return search, api.Errorf(http.StatusBadRequest, "ready must be true or false")
		}
	}
	search.Category = strings.TrimSpace(query.Get("category"))
	search.Signer, err = c.signerNamed(query.Get("signer"))
	return search, err
}

// signerNamed returns the names under which a policy may know a login or a team.
func (c Call) signerNamed(typed string) (config.People, error) {
	name := strings.ToLower(strings.TrimPrefix(strings.TrimSpace(typed), "@"))
	switch {
	case name == "":
		return config.People{}, nil
	case !loginOrTeam.MatchString(name):
		return config.People{}, api.Errorf(http.StatusBadRequest, "signer must be a GitHub login, or a team as `organisation/team`")
	case strings.Contains(name, "/"):
		return config.People{Teams: []string{name}}, nil
	}
	teams, err := c.tx.KnownTeams(name)
	signer := config.People{Logins: []string{name}, Teams: teams}
	if err != nil || !strings.EqualFold(name, c.viewer.Login) {
		return signer, err
	}
	// Someone who has been renamed still signs under the login that the configuration has.
	pins, err := c.tx.Pins()
	for login, id := range pins {
		if id == c.viewer.UserID && login != name {
			signer.Logins = slices.Insert(signer.Logins, 0, login)
		}
	}
	return signer, err
}

func (search pullSearch) places(tx *store.Tx, after store.ListPlace, limit int) ([]store.ListPlace, error) {
	var lists []store.PullList
	for _, repo := range search.chosen {
		lists = append(lists, search.Lists(repo.ID, repo.Policy)...)
	}
	return listing.Places(tx, lists, after, limit)
}

func listPulls(c Call) (api.Page[api.Pull], error) {
	search, err := c.pullSearch()
	if err != nil {
		return api.Page[api.Pull]{}, err
	}
	return c.findPulls(search)
}

func (c Call) findPulls(search pullSearch) (page api.Page[api.Pull], _ error) {
	limit, cursor, err := c.paging()
	if err != nil {
		return page, err
	}
	after, err := pullPlaceOf(cursor)
	if err != nil {
		return page, err
	}
	places, err := search.places(c.tx, after, limit+1)
	if err != nil {
		return page, err
	}
	return cutPage(places, limit, pullCursorOf, func(place store.ListPlace) (api.Pull, error) {
		i := slices.IndexFunc(search.chosen, func(r Repository) bool { return r.ID == place.Thread.RepositoryID })
		return c.describePull(search.chosen[i].Repository, place)
	})
}

func pullCursorOf(place store.ListPlace) string {
	return fmt.Sprintf(pullCursorFormat, place.ChangedAt.UnixMilli(), place.Thread.Number, place.Thread.RepositoryID)
}

func pullPlaceOf(cursor string) (place store.ListPlace, err error) {
	if cursor == "" {
		return place, nil
	}
	var millis int64
	_, err = fmt.Sscanf(cursor, pullCursorFormat, &millis, &place.Thread.Number, &place.Thread.RepositoryID)
	if place.ChangedAt = time.UnixMilli(millis); err != nil || pullCursorOf(place) != cursor {
		return place, errForeignCursor
	}
	return place, nil
}

func (c Call) describePull(repo store.Repository, place store.ListPlace) (api.Pull, error) {
	summary, err := listing.Read(c.tx, place.Thread)
	pull := api.Pull{
		Repository: repo.Name, Number: place.Thread.Number, Title: summary.Title, Author: summary.Author,
		Base: summary.Base, Head: summary.Head, Draft: summary.Draft, Urgent: summary.Urgent, Ready: summary.Ready,
		Summary: summary.Verdict, Tests: summary.Tests, ChangedAt: place.ChangedAt.UTC(),
		Blockers: lists.MapNonNil(summary.Blockers, func(b listing.Blocker) api.Blocker { return c.describeBlocker(repo, b) }),
	}
	if err == nil {
		pull.ParkedSince, err = c.parkedSince(place.Thread)
	}
	return pull, err
}

// pullsPage is the list, with what its filters offer.
type pullsPage struct {
	api.Page[api.Pull]
	Repositories, Categories []string
	// Repository, Category, Signer and Ready are the filters in force.
	Repository, Category, Signer string
	Ready                        bool
	// The counts are under the chosen repository and category. Waiting is for Signer, or else for the viewer.
	OpenCount, ReadyCount, WaitingCount string

	Parked     []parkedThread
	MoreParked bool
}

func showPulls(c Call) (page pullsPage, err error) {
	search, err := c.pullSearch()
	if err != nil {
		return page, err
	}
	if page.Page, err = c.findPulls(search); err != nil {
		return page, err
	}
	if page.Parked, page.MoreParked, err = c.parkedThreads(search.chosen); err != nil {
		return page, err
	}
	page.Category, page.Ready = search.Category, search.Ready
	page.Repositories = lists.MapNonNil(search.seen, func(repo Repository) string { return repo.Name })
	for _, repo := range search.chosen {
		page.Categories = append(page.Categories, repo.categoryNames()...)
	}
	slices.Sort(page.Categories)
	page.Categories = slices.Compact(page.Categories)
	page.Signer = strings.TrimPrefix(strings.TrimSpace(c.URL.Query().Get("signer")), "@")
	if strings.TrimSpace(c.URL.Query().Get("repository")) != "" {
		page.Repository = search.chosen[0].Name
	}
	signer := search.Signer
	if signer.Empty() {
		if signer, err = c.signerNamed(c.viewer.Login); err != nil {
			return page, err
		}
	}
	tabs := map[*string]listing.Filter{&page.OpenCount: {}, &page.ReadyCount: {Ready: true}}
	if !signer.Empty() {
		tabs[&page.WaitingCount] = listing.Filter{Signer: signer}
	}
	for text, filter := range tabs {
		filter.Category = search.Category
		places, err := pullSearch{Filter: filter, chosen: search.chosen}.places(c.tx, store.ListPlace{}, mostCountedPulls+1)
		if err != nil {
			return page, err
		}
		if *text = strconv.Itoa(min(len(places), mostCountedPulls)); len(places) > mostCountedPulls {
			*text += "+"
		}
	}
	return page, nil
}
