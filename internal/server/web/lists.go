package web

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"

	"github.com/pleasetest/pleasetest/internal/api"
)

const (
	defaultPageSize = 50
	maxPageSize     = 200
	// maxScanned bounds the rows that one page looks at, however few of them fit its filters.
	maxScanned = 2000
)

var errForeignCursor = api.Errorf(http.StatusBadRequest, `after must be the "next" of an earlier page`)

// listOf keeps a list from being null in JSON.
func listOf[T any](items []T) []T { return append([]T{}, items...) }

// describeVisible is lists.MapNonNil for a function that can fail. Rows for which it returns ErrNotFound are left out.
func describeVisible[Row, T any](rows []Row, describe func(Row) (T, error)) ([]T, error) {
	items := []T{}
	for _, row := range rows {
		if item, err := describe(row); err == nil {
			items = append(items, item)
		} else if !errors.Is(err, ErrNotFound) {
			return nil, err
		}
	}
	return items, nil
}

// paging reads the size of a page, and the "next" of the page before it.
func (c Call) paging() (limit int, after string, err error) {
	limit, err = queryLimit(c.Request, defaultPageSize, maxPageSize)
	return limit, c.URL.Query().Get("after"), err
}

func queryLimit(r *http.Request, otherwise, most int) (int, error) {
	limit, err := queryNumber(r, "limit", otherwise)
	if err != nil || limit < 1 || limit > most {
		return 0, api.Errorf(http.StatusBadRequest, "limit must be a number from 1 to %d", most)
	}
	return limit, nil
}

// cutPage makes a page of rows that were read with limit+1, so that the extra one tells of a next page.
func cutPage[Row, T any](rows []Row, limit int, next func(last Row) string, describe func(Row) (T, error)) (page api.Page[T], err error) {
	if len(rows) > limit {
		rows, page.Next = rows[:limit], next(rows[limit-1])
	}
	page.Items, err = describeVisible(rows, describe)
	return page, err
}

// PageOf returns the page that the request asks for, of a list that is held in full.
func PageOf[Row, T any](c Call, rows []Row, describe func(Row) T) (api.Page[T], error) {
	list := func(skip, _ int) ([]Row, error) { return rows[min(skip, len(rows)):], nil }
	return pageByPosition(c, list, func(row Row) (T, error) { return describe(row), nil })
}

// pageByPosition pages a list that can be read from any position.
func pageByPosition[Row, T any](c Call, list func(skip, limit int) ([]Row, error), describe func(Row) (T, error)) (none api.Page[T], _ error) {
	limit, after, err := c.paging()
	if err != nil {
		return none, err
	}
	skip, err := positionOf(after)
	if err != nil {
		return none, err
	}
	rows, err := list(skip, limit+1)
	if err != nil {
		return none, err
	}
	return cutPage(rows, limit, func(Row) string { return strconv.Itoa(skip + limit) }, describe)
}

func positionOf(after string) (int, error) {
	position, err := strconv.ParseUint(cmp.Or(after, "0"), 10, 31)
	if err != nil {
		return 0, errForeignCursor
	}
	return int(position), nil
}

// scanPage pages through rows by falling id. Rows for which describe returns
// ErrNotFound are left out, so a page can be short and still have a next one.
func scanPage[Row, T any](c Call, list func(before int64, limit int) ([]Row, error), id func(Row) int64, describe func(Row) (T, error)) (api.Page[T], error) {
	page := api.Page[T]{Items: []T{}}
	limit, after, err := c.paging()
	if err != nil {
		return page, err
	}
	before, err := strconv.ParseInt(cmp.Or(after, "0"), 10, 64)
	if err != nil || before < 0 {
		return page, api.Errorf(http.StatusBadRequest, `"after" must be the "next" of the page before`)
	}
	for scanned, batch := 0, limit+1; scanned < maxScanned; scanned, batch = scanned+batch, maxPageSize {
		rows, err := list(before, batch)
		if err != nil {
			return page, err
		}
		for _, row := range rows {
			switch item, err := describe(row); {
			case errors.Is(err, ErrNotFound):
			case err != nil:
				return page, err
			case len(page.Items) == limit:
				page.Next = strconv.FormatInt(before, 10)
				return page, nil
			default:
				page.Items = append(page.Items, item)
			}
			before = id(row)
		}
		if len(rows) < batch {
			return page, nil
		}
	}
	page.Next = strconv.FormatInt(before, 10)
	return page, nil
}
