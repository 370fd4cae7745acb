package shadow

import (
	"cmp"
	"slices"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
)

// Permissions narrows permissions to what following cms-bot takes.
func Permissions(needs ...forge.Need) []forge.Need {
	purposes := map[string]string{
		"pull_requests": "comments and labels on pull requests", "issues": "the same on issues", "contents": "reading what a pull request changes",
	}
	var reading []forge.Need
	for _, need := range needs {
		if need.Name != "checks" {
			reading = append(reading, forge.Need{Name: need.Name, Level: "read", For: cmp.Or(purposes[need.Name], need.For)})
		}
	}
	return reading
}

// Covers tells whether all these repositories are in shadow mode, so that reading is enough for now.
func Covers(repositories []*config.Repository) bool {
	return !slices.ContainsFunc(repositories, func(r *config.Repository) bool { return !r.Shadow })
}
