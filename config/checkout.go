package config

import (
	"regexp"
	"strings"
)

// Checkout says what the checkouts of a repository's runs hold, besides its files and their history.
type Checkout struct {
	Submodules, Tags, LFS bool
	// Hosts may serve submodules and LFS files, besides GitHub. Each is "https://host", or "http://host", with any port.
	Hosts []string
	// Private are the private repositories, in lower case, that any run but a pre-check may read as submodules.
	Private []string
}

type rawCheckout struct {
	Submodules toggle `yaml:"submodules" doc:"Check out submodules, recursively."`
	Tags       toggle `yaml:"tags" doc:"Fetch tags, so that git describe works."`
	LFS        toggle `yaml:"lfs" doc:"Fetch the files that are kept in Git LFS."`
	Hosts      texts  `yaml:"hosts" doc:"The hosts, besides GitHub, that .gitmodules and .lfsconfig may name."`
	Private    texts  `yaml:"private" doc:"Private repositories, as owner/name, that the code of any tested pull request may read as submodules."`
}

var hostPattern = regexp.MustCompile(`^(https?://)?([a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?(?::\d{1,5})?)/?$`)

func (l *loader) checkout(raw rawCheckout) Checkout {
	c := Checkout{Submodules: raw.Submodules.Or(true), Tags: raw.Tags.Or(true), LFS: raw.LFS.Or(true)}
	for _, host := range raw.Hosts {
		switch match := hostPattern.FindStringSubmatch(strings.ToLower(host.V)); {
		case match == nil:
			l.Add(host.Pos, quote(host.V)+" is not the name of a host", `write it as "gitlab.com" or "git.example.org:8443", without a path or a wildcard`)
		case match[1] == "http://":
			c.Hosts = append(c.Hosts, "http://"+strings.TrimSuffix(match[2], ":80"))
		default:
			c.Hosts = append(c.Hosts, "https://"+strings.TrimSuffix(match[2], ":443"))
		}
	}
	for _, name := range raw.Private {
		if !repositoryName.MatchString(name.V) {
			l.Add(name.Pos, quote(name.V)+" is not the name of a repository", `write it as "owner/name"`)
		}
		c.Private = append(c.Private, strings.TrimSuffix(strings.ToLower(name.V), ".git"))
	}
	return c
}

// TagPattern is a glob pattern for the tags that the build makes, or empty if it makes none.
func (b *IntegrationBuild) TagPattern() string {
	if !b.Tag {
		return ""
	}
	return b.Name + strings.ReplaceAll("_####-##-##-####*", "#", "[0-9]")
}
