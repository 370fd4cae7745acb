// Package lists has the functions on slices that package slices lacks. None changes its argument.
package lists

import "slices"

// Map returns what convert makes of each element, or nil if there is none.
func Map[From, To any](list []From, convert func(From) To) []To {
	converted := slices.Grow([]To(nil), len(list))
	for _, element := range list {
		converted = append(converted, convert(element))
	}
	return converted
}

// MapNonNil is Map for JSON in which an empty list must be [], and not null.
func MapNonNil[From, To any](list []From, convert func(From) To) []To {
	if len(list) == 0 {
		return []To{}
	}
	return Map(list, convert)
}

// Find returns the first element that matches, or else the zero value.
func Find[T any](list []T, matches func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(list, matches); i >= 0 {
		return list[i], true
	}
	return found, false
}

// Filter returns the elements for which keep is true.
func Filter[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(element T) bool { return !keep(element) })
}
