package api

// Page is part of a list.
type Page[T any] struct {
	Items []T `json:"items"`
	// Next is the "after" parameter that gives the following page. The last page has none.
	Next string `json:"next,omitempty"`
}
