package web

import (
	"io/fs"
	"net/http"
	"testing"
	"testing/fstest"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/gate"
)

// roster is an Extension that names the repositories: on a page of its own, and above every page.
type roster struct{}

func (roster) Files() fs.FS {
	return fstest.MapFS{
		"templates/blocks.html": {Data: []byte(`{{define "more notices"}}{{range .Extension}}Above: {{.}}.{{end}}{{end}}`)},
		"templates/roster.html": {Data: []byte(`{{define "title"}}Roster{{end}}{{define "main"}}Listed: {{join .Data ", "}}.{{end}}`)},
		"assets/roster.css":     {Data: []byte(".roster {}")},
	}
}

func (r roster) AddRoutes(site Site) { AddResource(site, "roster", "/roster", "roster.html", r.names) }

func (r roster) Frame(c Call) (any, error) { return r.names(c) }

func (roster) names(c Call) (names []string, err error) {
	repos, err := c.ServedWhere(func(Repository) bool { return true })
	for _, repo := range repos {
		names = append(names, repo.Name)
	}
	return names, err
}

func TestAnExtensionAddsPagesAndShowsOnlyWhatTheViewerSees(t *testing.T) {
	eachRunsWorld(t, func(_ *testing.T, w *runsWorld) {
		options := Options{Store: w.store, Queue: w.queue, Gate: gate.Open{}, Config: func() *config.Config { return w.cfg }, Extension: roster{}}
		w.visitor = New(options)
		options.Operator = "operator"
		w.admin = New(options)

		w.shows("/roster", "Listed: example/app.")
		w.hides("/roster", "example/vault")
		w.shows("/runs", "Above: example/app.")
		w.shows("/assets/roster.css", ".roster")
		w.get(w.visitor, "/assets/base.css", http.StatusOK)
		w.get(w.visitor, "/assets/missing.css", http.StatusNotFound)
	})
}
