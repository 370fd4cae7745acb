package config

import (
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

const twoRepositories = `
categories: {core: {signers: [core-signer], paths: ["**"]}}
pipelines: {default: {stages: {build: make}}}
repositories:
  acme/app: {}
  acme/data: {checkout: {lfs: false, private: [Acme/Models.git]}}
`

func TestARepositoryChangesOnlyTheCheckoutKeysThatItGives(t *testing.T) {
	c := must.Get(Parse("f", []byte(twoRepositories+`checkout: {tags: false, hosts: [GitLab.com, "https://a.example:443/", "http://b.example:8080"]}`)))
	hosts := []string{"https://gitlab.com", "https://a.example", "http://b.example:8080"}
	must.Equal(t, c.Repository("acme/app").Checkout, Checkout{Submodules: true, LFS: true, Hosts: hosts})
	must.Equal(t, c.Repository("acme/data").Checkout, Checkout{Submodules: true, Hosts: hosts, Private: []string{"acme/models"}})
}

func TestCheckoutRefusesWhatIsNoHostOrRepository(t *testing.T) {
	for setting, want := range map[string]string{
		`hosts: ["*.example.org"]`:   "is not the name of a host",
		`hosts: [gitlab.com/acme]`:   "is not the name of a host",
		`hosts: ["ssh://a.example"]`: "is not the name of a host",
		`private: [acme]`:            "is not the name of a repository",
	} {
		_, err := Parse("f", []byte(twoRepositories+"checkout: {"+setting+"}"))
		must.Fail(t, err, want)
	}
}
