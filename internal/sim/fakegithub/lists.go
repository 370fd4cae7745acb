package fakegithub

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const (
	defaultPageSize = 30
	maxPageSize     = 100
)

// paging reads page and per_page. Like GitHub, it ignores values that make no sense.
func (c *call) paging() (number, size int) {
	number, _ = strconv.Atoi(c.query.Get("page"))
	size, _ = strconv.Atoi(c.query.Get("per_page"))
	if size < 1 {
		size = defaultPageSize
	}
	return max(number, 1), min(size, maxPageSize)
}

// page renders the items on the requested page, and sets the Link header.
func page[T, P any](c *call, items []T, render func(T) P) []P {
	number, size := c.paging()
	last := max(1, (len(items)+size-1)/size)
	var links []string
	link := func(relation string, to int) {
		query := maps.Clone(c.query)
		query.Set("page", strconv.Itoa(to))
		links = append(links, fmt.Sprintf("<%s%s?%s>; rel=%q", c.server.url, c.request.URL.EscapedPath(), query.Encode(), relation))
	}
	if number < last {
		link("next", number+1)
		link("last", last)
	}
	if number > 1 {
		link("prev", number-1)
		link("first", 1)
	}
	if len(links) > 0 {
		c.header.Set("Link", strings.Join(links, ", "))
	}
	if number > last {
		return []P{}
	}
	return lists.MapNonNil(items[(number-1)*size:min(number*size, len(items))], render)
}

// choice reads a query parameter with fixed values, the first being its default.
func (c *call) choice(name string, allowed ...string) (string, error) {
	value := c.query.Get(name)
	if value == "" {
		return allowed[0], nil
	}
	if !slices.Contains(allowed, value) {
		return "", invalid("Request", name, "invalid", "must be one of "+strings.Join(allowed, ", "))
	}
	return value, nil
}

func (c *call) since() (time.Time, error) {
	if !c.query.Has("since") {
		return time.Time{}, nil
	}
	since, err := time.Parse(time.RFC3339, c.query.Get("since"))
	if err != nil {
		return since, invalid("Request", "since", "invalid", "must be in ISO 8601 format: YYYY-MM-DDTHH:MM:SSZ")
	}
	return since, nil
}

func without[T comparable](items []T, unwanted T) []T {
	return lists.Filter(items, func(item T) bool { return item != unwanted })
}

func first[T any](items []*T, matches func(*T) bool) *T {
	found, _ := lists.Find(items, matches)
	return found
}

// fold makes a key of a name whose case GitHub ignores.
func fold(name string) string { return strings.ToLower(name) }
