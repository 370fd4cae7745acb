package web

import (
	"bytes"
	"embed"
	"html/template"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/digest"
)

// contentSecurityPolicy lets a page use this server's own files, and nothing written inside it.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

//go:embed templates assets
var files embed.FS

// frame is the dot of a page's templates.
type frame struct {
	Viewer viewer
	// Path and Query are the request's.
	Path  string
	Query url.Values
	// Extension is what Extension.Frame loaded, and nil on an error page.
	Extension any
	// Data is what the page's resource loaded, or an error page's *api.Error.
	Data any
}

// With returns this page's query with one parameter changed. Any change but of
// "after" goes back to the first page.
func (f frame) With(name, value string) string {
	query := maps.Clone(f.Query)
	query.Del("after")
	query.Del(name)
	if value != "" {
		query.Set(name, value)
	}
	return "?" + query.Encode()
}

// Under tells whether the page is at or below a path.
func (f frame) Under(path string) bool {
	return f.Path == path || strings.HasPrefix(f.Path, path+"/")
}

// parsePage panics on a bad template, which any test of the package would show.
func (s *server) parsePage(name string) *template.Template {
	page := template.New("layout.html").Funcs(s.templateFunctions())
	const blocks = "templates/blocks.html"
	template.Must(page.ParseFS(files, "templates/layout.html", "templates/parts/*.html", blocks))
	template.Must(page.ParseFS(s.Extension.Files(), blocks))
	return template.Must(page.ParseFS(s.filesWith("templates/"+name), "templates/"+name))
}

// filesWith returns this package's files if they hold that one, and otherwise the extension's.
func (s *server) filesWith(name string) fs.FS {
	if _, err := fs.Stat(files, name); err == nil {
		return files
	}
	return s.Extension.Files()
}

// writePage answers 304 to a page that asks again for itself while nothing has changed.
func writePage(w http.ResponseWriter, r *http.Request, page *template.Template, status int, dot frame) error {
	var body bytes.Buffer
	if err := page.Execute(&body, dot); err != nil {
		return err
	}
	tag := entityTag(body.Bytes())
	w.Header().Set("ETag", tag)
	// A proxy that compresses makes the tag a weak one.
	if status == http.StatusOK && strings.TrimPrefix(r.Header.Get("If-None-Match"), "W/") == tag {
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	// This fails only if the client has gone.
	_, _ = body.WriteTo(w)
	return nil
}

func entityTag(content []byte) string { return strconv.Quote(digest.Of(string(content))) }

func (s *server) writeErrorPage(w http.ResponseWriter, r *http.Request, who viewer, err error) {
	refusal := s.refusalFor(r, err)
	dot := frame{Viewer: who, Path: r.URL.Path, Query: r.URL.Query(), Data: refusal}
	if writePage(w, r, s.errorPage, refusal.Status, dot) != nil {
		http.Error(w, refusal.Message, refusal.Status)
	}
}

func (s *server) serveAsset(w http.ResponseWriter, r *http.Request) {
	name := "assets/" + r.PathValue("name")
	assets := s.filesWith(name)
	content, err := fs.ReadFile(assets, name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", entityTag(content))
	http.ServeFileFS(w, r, assets, name)
}
