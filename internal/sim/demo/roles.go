package demo

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/sim/playground"
)

const (
	writer = "writer"
	// maxAlike is how many people with the same rights can be played. Two, as an author may not be allowed to sign.
	maxAlike = 2
	// maxNamed bounds the rights that a role's description lists.
	maxNamed = 6
)

// castRoles offers the people of the configuration, a member for each of its teams, and a contributor without rights.
func (p *ownProject) castRoles(github *fakegithub.Server) []playground.Role {
	var logins []string
	rights, commands := map[string][]string{}, map[string][]string{}
	grant := func(people config.People, right string, suggestions ...string) {
		members := slices.Clone(people.Logins)
		for _, team := range people.Teams {
			org, slug, _ := strings.Cut(team, "/")
			github.AddTeamMember(org, slug, slug+"-member")
			members = append(members, slug+"-member")
		}
		for _, login := range members {
			if rights[login] == nil {
				logins = append(logins, login)
			}
			rights[login], commands[login] = appendNew(rights[login], right), appendNew(commands[login], suggestions...)
		}
	}
	testing := []string{"please test", "please retest", "abort"}
	if len(p.policy.GPUs.Flavours) > 0 {
		testing = append(testing, "enable gpu")
	}
	if p.policy.Rules.WritersTest {
		p.repo.SetCollaborator(writer, fakegithub.Write)
		grant(config.People{Logins: []string{writer}}, "has write access, and so tests", testing...)
	}
	grant(p.policy.Testers, "tests", testing...)
	for _, category := range p.policy.Categories {
		grant(category.Signers, "signs for "+category.Name, append([]string{"+1", "-1", "hold", "unhold"}, testing...)...)
	}
	grant(p.policy.Branch(p.Branch).ReleaseManagers, "manages the release", "+1", "merge", "hold", "unhold")
	grant(p.policy.HoldManagers, "manages holds", "hold", "unhold")
	if rights[contributor] == nil {
		grant(config.People{Logins: []string{contributor}}, "has no rights but an author's", "status", "help", "please test")
	}

	var cast []playground.Role
	alike := map[string]int{}
	for _, login := range logins {
		github.AddUser(login)
		may := rights[login]
		if alike[strings.Join(may, ",")]++; alike[strings.Join(may, ",")] > maxAlike {
			continue
		}
		if len(may) > maxNamed {
			may = append(may[:maxNamed], "and more")
		}
		cast = append(cast, playground.Role{Name: login, Login: login, May: strings.Join(may, ", ") + ".", Suggestions: commands[login]})
	}
	return cast
}

func appendNew(list []string, more ...string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
