package forge

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

const (
	pageSize = 100
	maxPages = 1000
)

// eachPage hands pages to visit, which tells how many items the page held and
// whether it has seen enough. It returns the date of the first page: whatever is older was seen.
func eachPage[Page any](ctx context.Context, from caller, c call, visit func(Page) (items int, enough bool)) (time.Time, error) {
	separator := "?"
	if strings.Contains(c.path, "?") {
		separator = "&"
	}
	first := fmt.Sprintf("%s%sper_page=%d", c.path, separator, pageSize)
	c.path = first
	var date time.Time
	for number := 1; number <= maxPages; number++ {
		var page Page
		got, err := from.do(ctx, c, &page)
		if err != nil {
			return time.Time{}, err
		}
		if number == 1 {
			date = got.date
		}
		items, enough := visit(page)
		// A full last page keeps its ETag when another page appears after it.
		more := got.hasNext || (got.status == http.StatusNotModified && items == pageSize)
		if enough || !more {
			return date, nil
		}
		c.path = fmt.Sprintf("%s&page=%d", first, number+1)
	}
	return time.Time{}, invalid("%s: the list has more than %d pages", c.operation, maxPages)
}

func listAll[Item any](ctx context.Context, from caller, c call) ([]Item, time.Time, error) {
	all := []Item{}
	date, err := eachPage(ctx, from, c, func(page []Item) (int, bool) {
		all = append(all, page...)
		return len(page), false
	})
	if err != nil {
		return nil, time.Time{}, err
	}
	return all, date, nil
}

type cachedPage struct {
	etag    string
	body    []byte
	hasNext bool
}

// fetchIfChanged makes a conditional request, which costs no quota if the page
// is as it was.
func (s *session) fetchIfChanged(ctx context.Context, c call, result any) (*answer, error) {
	key := fmt.Sprint(s.id, " ", c.path)
	cached, _ := s.app.pages.get(key)
	c.etag = cached.etag
	got, err := s.fetch(ctx, c, result)
	if err != nil {
		return nil, err
	}
	if got.status == http.StatusNotModified {
		got.hasNext = cached.hasNext
		return got, json.Unmarshal(cached.body, result)
	}
	// The decoded fields are a small fraction of the answer, so only they are kept.
	body, err := json.Marshal(result)
	if err != nil {
		return nil, err
	}
	etag := got.header.Get("ETag")
	s.app.pages.put(key, cachedPage{etag: etag, body: body, hasNext: got.hasNext}, len(etag)+len(body))
	return got, nil
}
