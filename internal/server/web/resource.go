package web

import (
	"net/http"
	"strconv"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const maxLoads = 4

// resource is one piece of data, served as JSON and as a page, so that the two never differ.
type resource[T any] struct {
	// api is a pattern below api.Prefix, and page one from the root. Either may be empty.
	api, page string
	// template is the file in templates/ that defines the page's "title" and "main".
	template string
	load     func(Call) (T, error)
}

func addResource[T any](s *server, res resource[T]) {
	if res.api != "" {
		jsonRoute(s, http.MethodGet, res.api, func(w http.ResponseWriter, r *http.Request) (T, error) {
			who, data, err := read(s, r, res.load)
			if why := who.WhyHidden(); why != "" {
				w.Header().Set("Pleasetest-Incomplete", why)
			}
			return data, err
		})
	}
	if res.page != "" {
		page := s.parsePage(res.template)
		s.handle("GET "+res.page, func(w http.ResponseWriter, r *http.Request) {
			var extension any
			who, data, err := read(s, r, func(c Call) (data T, err error) {
				if data, err = res.load(c); err == nil {
					extension, err = s.Extension.Frame(c)
				}
				return data, err
			})
			if err == nil {
				err = writePage(w, r, page, http.StatusOK, frame{who, r.URL.Path, r.URL.Query(), extension, data})
			}
			if err != nil {
				s.writeErrorPage(w, r, who, err)
			}
		})
	}
}

// read loads something for whoever asks.
func read[T any](s *server, r *http.Request, load func(Call) (T, error)) (who viewer, data T, err error) {
	if who, err = s.identify(r); err != nil {
		return viewer{}, data, err
	}
	// No transaction spans a call to GitHub, so a load that met old verdicts is
	// repeated after they are renewed. That can lead it to further repositories.
	for loads := 1; ; loads++ {
		err = s.Store.Read(r.Context(), func(tx *store.Tx) (err error) {
			data, err = load(Call{Request: r, tx: tx, server: s, queue: s.Queue, viewer: who})
			return err
		})
		if loads == maxLoads || !s.confirm(r.Context(), who.access) {
			break
		}
	}
	return who, data, err
}

// pathID reads a number from the path. Any other text gives 0, which is nothing's id.
func pathID(r *http.Request, name string) int64 {
	id, err := strconv.ParseInt(r.PathValue(name), 10, 64)
	if err != nil {
		return 0
	}
	return id
}

// addView is addResource for a page that first arranges the data.
func addView[T, View any](s *server, res resource[T], arrange func(Call, T) (View, error)) {
	addResource(s, resource[T]{api: res.api, load: res.load})
	addResource(s, resource[View]{page: res.page, template: res.template, load: func(c Call) (none View, _ error) {
		data, err := res.load(c)
		if err != nil {
			return none, err
		}
		return arrange(c, data)
	}})
}

// queryNumber reads a parameter of the query that may be left out, and is not negative.
func queryNumber(r *http.Request, name string, otherwise int) (int, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return otherwise, nil
	}
	n, err := strconv.ParseInt(text, 10, 48)
	if err != nil || n < 0 {
		return 0, api.Errorf(http.StatusBadRequest, "%s must be a whole number, 0 or more", name)
	}
	return int(n), nil
}
