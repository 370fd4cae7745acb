package cmsbot

import (
	"slices"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
)

// NeededPermissions are the bot's own, and the one for following Jenkins if a repository does.
func NeededPermissions(c *config.Config, repositories []*config.Repository) []forge.Need {
	needs := forge.OwnPermissions(c, repositories)
	if slices.ContainsFunc(repositories, followsJenkins) {
		needs = append(needs, forge.Need{Name: "statuses", Level: "read", For: "the commit statuses in which Jenkins reports"})
	}
	return needs
}

// NeededEvents is NeededPermissions for the events to subscribe to.
func NeededEvents(c *config.Config) []forge.Need {
	needs := forge.OwnEvents(c)
	if slices.ContainsFunc(c.Repositories, followsJenkins) {
		needs = append(needs, forge.Need{Name: "status", For: "the progress of runs in Jenkins"})
	}
	return needs
}

func followsJenkins(r *config.Repository) bool { return !r.Reporters().Empty() }
