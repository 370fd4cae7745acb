//go:build !linux

package store

// birthOf is not known here, since other systems let a copy keep its original's time of creation.
func birthOf(int, string) string { return "" }
