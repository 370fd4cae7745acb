package queue

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// encode is for this package's own types, which always have a JSON form.
func encode[T any](value T) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// decode reads a stored value. An empty column is the zero value.
func decode[T any](text string) (value T, err error) {
	if text == "" {
		return value, nil
	}
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return value, fmt.Errorf("reading a stored %T: %w", value, err)
	}
	return value, nil
}

// shortDuration writes 2h0m0s as 2h, the way the configuration does.
func shortDuration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// lowerSet returns the words in lower case, sorted, each once.
func lowerSet(words []string) []string {
	set := lists.Map(words, func(word string) string { return strings.ToLower(strings.TrimSpace(word)) })
	slices.Sort(set)
	return slices.Compact(set)
}

func containsFold(list []string, word string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, word) })
}

func containsAll(list, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(word string) bool { return !slices.Contains(list, word) })
}
