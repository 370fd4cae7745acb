package web

import (
	"io/fs"
	"net/http"
)

// Extension lets a package outside the server add routes, and fill the blocks that the pages leave open.
type Extension interface {
	// Files holds templates/blocks.html, and may hold other templates/ and assets/.
	Files() fs.FS
	AddRoutes(Site)
	// Frame loads what the blocks show on every page. They find it as .Extension.
	Frame(Call) (any, error)
}

// Site is what an Extension adds its routes to.
type Site struct{ server *server }

// Options returns those of the handler.
func (s Site) Options() Options { return s.server.Options }

// AddResource serves what load returns as JSON, below api.Prefix, and as a page.
func AddResource[T any](s Site, apiPath, page, template string, load func(Call) (T, error)) {
	addResource(s.server, resource[T]{apiPath, page, template, load})
}

// AddAdminRoute adds a route below api.Prefix that only admins may call.
func AddAdminRoute[T any](s Site, method, path string, serve func(*http.Request) (T, error)) {
	adminRoute(s.server, method, path, func(c adminCall) (T, error) { return serve(c.Request) })
}

// AddRoute adds a route below api.Prefix that checks its caller's token itself.
func AddRoute[T any](s Site, method, path string, serve func(http.ResponseWriter, *http.Request) (T, error)) {
	jsonRoute(s.server, method, path, serve)
}

// noExtension adds nothing.
type noExtension struct{}

func (noExtension) Files() fs.FS            { return files }
func (noExtension) AddRoutes(Site)          {}
func (noExtension) Frame(Call) (any, error) { return nil, nil }
