package ci

import (
	"fmt"
	"strings"

	"github.com/pleasetest/pleasetest/config"
)

// JobKey is a job's identity within its run. Unsharded, it is what matches it with the jobs of another run.
// Compare keys whole, with ==, so that a field added here counts everywhere.
type JobKey struct {
	Stage string `json:"stage"`
	// Flavour is the kind of GPU that the job runs on, or empty.
	Flavour string      `json:"flavour,omitempty"`
	Cell    config.Cell `json:"cell,omitempty"`
	// Shard counts from 0 among Shards, which is 0 for a stage without any.
	Shard  int `json:"shard,omitempty"`
	Shards int `json:"shards,omitempty"`
}

// Unsharded is the key that a job has in common with its fellow shards.
func (k JobKey) Unsharded() JobKey {
	k.Shard, k.Shards = 0, 0
	return k
}

// UsesGPU tells whether the job runs on a card.
func (k JobKey) UsesGPU() bool { return k.Flavour != "" }

// Part is the job's cell and shard, such as "(CXX=gcc) 2/4", or empty without either.
func (k JobKey) Part() string {
	part := ""
	if k.Cell != "" {
		part = "(" + string(k.Cell) + ")"
	}
	if k.Shards > 1 {
		part += fmt.Sprintf(" %d/%d", k.Shard+1, k.Shards)
	}
	return strings.TrimSpace(part)
}

// Label is the job without its flavour, such as "unit (CXX=gcc) 2/4".
func (k JobKey) Label() string { return strings.TrimSpace(k.Stage + " " + k.Part()) }

// Name is the job in a sentence, such as "unit on nvidia_h100".
func (k JobKey) Name() string {
	if k.UsesGPU() {
		return k.Label() + " on " + k.Flavour
	}
	return k.Label()
}

// Feeds tells whether a job that needs k's stage needs this job of it: every shard,
// of the cells that match its own. GPU jobs need only those of their own flavour.
func (k JobKey) Feeds(other JobKey) bool {
	return (!k.UsesGPU() || !other.UsesGPU() || k.Flavour == other.Flavour) && k.Cell.Matches(other.Cell)
}
