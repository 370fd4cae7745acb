package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
)

// contentSecurityPolicy lets a page use this server's own files, and nothing written inside it.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

//go:embed templates assets
var files embed.FS

// surroundings are what every page shows around its data.
type surroundings struct {
	Viewer viewer
	// Path and Query are the request's.
	Path  string
	Query url.Values
	// Extension is what Extension.Frame loaded, and nil on an error page.
	Extension any
}

// frame is the dot of a page's templates.
type frame[T any] struct {
	surroundings
	Data T
}

func surround(r *http.Request, who viewer) surroundings {
	return surroundings{Viewer: who, Path: r.URL.Path, Query: r.URL.Query()}
}

// With returns this page's query with one parameter changed. Any change but of
// "after" goes back to the first page.
func (s surroundings) With(name, value string) string {
	query := url.Values{}
	for key, values := range s.Query {
		if key != "after" && key != name {
			query[key] = values
		}
	}
	if value != "" {
		query.Set(name, value)
	}
	return "?" + query.Encode()
}

// Under tells whether the page is at or below a path.
func (s surroundings) Under(path string) bool {
	return s.Path == path || strings.HasPrefix(s.Path, path+"/")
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
func writePage[T any](w http.ResponseWriter, r *http.Request, page *template.Template, status int, dot frame[T]) error {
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
	// Nobody is left to tell if this fails.
	_, _ = body.WriteTo(w)
	return nil
}

func entityTag(content []byte) string {
	sum := sha256.Sum256(content)
	return fmt.Sprintf(`"%x"`, sum[:12])
}

func (s *server) writeErrorPage(w http.ResponseWriter, r *http.Request, who viewer, err error) {
	refusal := s.refusalFor(r, err)
	dot := frame[failure]{surround(r, who), failure{refusal.Status, http.StatusText(refusal.Status), refusal.Message}}
	if writePage(w, r, s.errorPage, refusal.Status, dot) != nil {
		http.Error(w, refusal.Message, refusal.Status)
	}
}

type failure struct {
	Status         int
	Title, Message string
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
