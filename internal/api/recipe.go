package api

import (
	"encoding/json"

	"github.com/pleasetest/pleasetest/internal/ci"
)

// Recipe is what it takes to repeat a job. It holds no secret and no token.
type Recipe struct {
	ci.JobKey
	// Assignment is the job as the runner protocol hands it out, without a lease.
	Assignment json.RawMessage `json:"assignment"`
	// Cards is how many the job takes.
	Cards int `json:"cards,omitempty"`
	// Secrets name those that it gets on the server.
	Secrets []string `json:"secrets,omitempty"`
	// Archives say where the assignment's inputs and its baseline's are.
	Archives []RecipeArchive `json:"archives,omitempty"`
	// Omissions are what the checkouts of its run lacked.
	Omissions []ci.Omission `json:"omissions,omitempty"`
}

// RecipeArchive is the artifacts of one attempt at a job.
type RecipeArchive struct {
	// Input is what the assignment gives as the input's attempt.
	Input int64 `json:"input"`
	Job   int64 `json:"job"`
	// Attempt counts from 1 among the job's.
	Attempt int  `json:"attempt"`
	Pruned  bool `json:"pruned,omitempty"`
}
