// Package must has the checks and the set-up that tests everywhere need. Each ends the test if it fails.
// It imports nothing of this module, so any package's tests can use it.
package must

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// Get returns the value, and panics if there is an error. It is for set-up that cannot reasonably fail.
func Get[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// OK checks that there is no error.
func OK(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal compares deeply, and shows the difference.
func Equal[T any](t testing.TB, got, want T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

// Contain checks that a text has each of the parts.
func Contain(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

// Fail checks that there is an error, whose message has each of the parts.
func Fail(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", parts)
	}
	Contain(t, err.Error(), parts...)
}

// FailWith checks that an error is or wraps another.
func FailWith(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

// Eventually waits for a condition. Its limit is there to end a test that hangs, not to time one.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

// WriteFile writes a file that may also be run, with the directories above it, and returns its path.
func WriteFile(t testing.TB, path, text string) string {
	t.Helper()
	OK(t, os.MkdirAll(filepath.Dir(path), 0o755))
	OK(t, os.WriteFile(path, []byte(text), 0o755))
	return path
}

// Sample returns a path among the samples from outside this repository. Without them it skips the test.
func Sample(t testing.TB, path ...string) string {
	t.Helper()
	root := os.Getenv("PLEASETEST_TEST_SAMPLES")
	if root == "" {
		t.Skip("needs PLEASETEST_TEST_SAMPLES")
	}
	return filepath.Join(root, filepath.Join(path...))
}
