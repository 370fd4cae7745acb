package web

import (
	"net/http"
	"strconv"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	defaultPageSize = 50
	maxPageSize     = 200
	maxLoads        = 4
)

// resource is one piece of data, served as JSON and as a page, so that the two never differ.
type resource[T any] struct {
	// api is a pattern below api.Prefix, and page one from the root. Either may be empty.
	api, page string
	// template is the file in templates/ that defines the page's "title" and "main".
	template string
	load     func(call) (T, error)
}

func addResource[T any](s *server, res resource[T]) {
	if res.api != "" {
		s.handle("GET "+api.Prefix+res.api, func(w http.ResponseWriter, r *http.Request) {
			who, data, err := read(s, r, res.load)
			if why := who.WhyHidden(); why != "" {
				w.Header().Set("Pleasetest-Incomplete", why)
			}
			s.writeAnswer(w, r, data, err)
		})
	}
	if res.page != "" {
		page := s.parsePage(res.template)
		s.handle("GET "+res.page, func(w http.ResponseWriter, r *http.Request) {
			var extension any
			who, data, err := read(s, r, func(c call) (data T, err error) {
				if data, err = res.load(c); err == nil {
					extension, err = s.Extension.Frame(Call{c, s})
				}
				return data, err
			})
			if err == nil {
				dot := frame[T]{surround(r, who), data}
				dot.Extension = extension
				err = writePage(w, r, page, http.StatusOK, dot)
			}
			if err != nil {
				s.writeErrorPage(w, r, who, err)
			}
		})
	}
}

// read loads something for whoever asks.
func read[T any](s *server, r *http.Request, load func(call) (T, error)) (who viewer, data T, err error) {
	if who, err = s.identify(r); err != nil {
		return viewer{}, data, err
	}
	// No transaction spans a call to GitHub, so a load that met old verdicts is
	// repeated after they are renewed. That can lead it to further repositories.
	for loads := 1; ; loads++ {
		err = s.Store.Read(r.Context(), func(tx *store.Tx) (err error) {
			data, err = load(call{Request: r, tx: tx, queue: s.Queue, viewer: who})
			return err
		})
		if loads == maxLoads || !s.confirm(r.Context(), who.access) {
			break
		}
	}
	return who, data, err
}

// id reads a positive number from the path.
func (c call) id(name string) (int64, error) {
	id, err := strconv.ParseInt(c.PathValue(name), 10, 64)
	if err != nil || id <= 0 {
		return 0, errNotFound
	}
	return id, nil
}

// paging reads the size of a page, and the "next" of the page before it.
func (c call) paging() (limit int, after string, err error) {
	query := c.URL.Query()
	limit = defaultPageSize
	if text := query.Get("limit"); text != "" {
		if limit, err = strconv.Atoi(text); err != nil || limit < 1 || limit > maxPageSize {
			return 0, "", api.Errorf(http.StatusBadRequest, "limit must be a number from 1 to %d", maxPageSize)
		}
	}
	return limit, query.Get("after"), nil
}

// pageByPosition pages a list that is held in full anyway.
func pageByPosition[Row, T any](c call, rows []Row, describe func(Row) (T, error)) (api.Page[T], error) {
	return pageOfStretch(c, func(skip, _ int) ([]Row, error) { return rows[min(skip, len(rows)):], nil }, describe)
}

// pageOfStretch pages a list of which any stretch can be read.
func pageOfStretch[Row, T any](c call, stretch func(skip, limit int) ([]Row, error), describe func(Row) (T, error)) (api.Page[T], error) {
	page := api.Page[T]{Items: []T{}}
	limit, after, err := c.paging()
	if err != nil {
		return page, err
	}
	skip, err := positionOf(after)
	if err != nil {
		return page, err
	}
	rows, err := stretch(skip, limit+1)
	if err != nil {
		return page, err
	}
	if len(rows) > limit {
		rows, page.Next = rows[:limit], strconv.Itoa(skip+limit)
	}
	for _, row := range rows {
		item, err := describe(row)
		if err != nil {
			return page, err
		}
		page.Items = append(page.Items, item)
	}
	return page, nil
}

// addView is addResource for a page that first arranges the data.
func addView[T, View any](s *server, res resource[T], arrange func(call, T) (View, error)) {
	addResource(s, resource[T]{api: res.api, load: res.load})
	addResource(s, resource[View]{page: res.page, template: res.template, load: func(c call) (none View, _ error) {
		data, err := res.load(c)
		if err != nil {
			return none, err
		}
		return arrange(c, data)
	}})
}
