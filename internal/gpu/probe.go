package gpu

import "context"

// Probe finds the cards that this process was given.
func Probe(context.Context, Options) Report {
	return Report{GPUs: []Card{}, Problems: []string{"this build cannot probe cards"}, Environment: map[string]string{}}
}
