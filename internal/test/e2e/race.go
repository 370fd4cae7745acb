//go:build race

package e2e

// raceDetector is on in the program whenever it is on in the tests.
const raceDetector = true
