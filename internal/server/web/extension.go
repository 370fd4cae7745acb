package web

import (
	"io/fs"
	"net/http"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Extension lets a package outside the server add routes, and fill the blocks that the pages leave open.
type Extension interface {
	// Files holds templates/blocks.html, and may hold other templates/ and assets/.
	Files() fs.FS
	AddRoutes(Site)
	// Frame loads what the blocks show on every page. They find it as .Extension.
	Frame(Call) (any, error)
}

// ErrNotFound answers both for what does not exist and for what the viewer may not see.
var ErrNotFound = errNotFound

// Site is what an Extension adds its routes to.
type Site struct{ server *server }

// Options returns those of the handler.
func (s Site) Options() Options { return s.server.Options }

// AddResource serves what load returns as JSON, below api.Prefix, and as a page.
func AddResource[T any](s Site, apiPath, page, template string, load func(Call) (T, error)) {
	addResource(s.server, resource[T]{apiPath, page, template, func(c call) (T, error) { return load(Call{c, s.server}) }})
}

// AddAdminRoute adds a route below api.Prefix that only admins may call.
func AddAdminRoute[T any](s Site, method, path string, serve func(*http.Request) (T, error)) {
	adminRoute(s.server, method, path, func(c adminCall) (T, error) { return serve(c.Request) })
}

// AddRoute adds a route below api.Prefix that checks its caller's token itself.
func AddRoute[T any](s Site, method, path string, serve func(http.ResponseWriter, *http.Request) (T, error)) {
	s.server.handle(method+" "+api.Prefix+path, func(w http.ResponseWriter, r *http.Request) {
		answer, err := serve(w, r)
		s.server.writeAnswer(w, r, answer, err)
	})
}

// Call is a request to read, as an Extension gets it.
type Call struct {
	call
	server *server
}

// Tx does not check what the viewer may see. Read from it only about repositories that the Call has returned.
func (c Call) Tx() *store.Tx { return c.tx }

// Repository returns a served repository that the viewer sees, or ErrNotFound.
func (c Call) Repository(name string) (Repository, error) { return c.server.servedNamed(c.call, name) }

// Repositories returns the served repositories that match and that the viewer sees.
// It matches first, because checking a viewer's access can cost a request to GitHub.
func (c Call) Repositories(match func(Repository) bool) (found []Repository, err error) {
	all, err := c.tx.Repositories()
	for _, repo := range all {
		if repo, served := c.server.withPolicy(repo); served && match(repo) && c.viewer.sees(repo.Repository) {
			found = append(found, repo)
		}
	}
	return found, err
}

// PageOf returns the page of a list that the request asks for.
func PageOf[Row, T any](c Call, rows []Row, describe func(Row) (T, error)) (api.Page[T], error) {
	return pageByPosition(c.call, rows, describe)
}

// noExtension adds nothing.
type noExtension struct{}

func (noExtension) Files() fs.FS            { return files }
func (noExtension) AddRoutes(Site)          {}
func (noExtension) Frame(Call) (any, error) { return nil, nil }
