// Package must ends a test when something that it relies on fails. It imports
// nothing of this module, so any package's tests can use it.
package must

// Get returns the value, and panics if there is an error.
func Get[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
