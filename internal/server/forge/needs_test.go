package forge

import (
	"slices"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestRevertingCulpritsNeedsToWriteContents(t *testing.T) {
	for setting, want := range map[string]string{"false": "read", "true": "write"} {
		c := must.Get(config.Parse("pleasetest.yaml", []byte(`
repositories: [acme/widgets]
pipelines: {default: {stages: {build: make}}}
integration_builds: [{repository: acme/widgets, branch: main, schedule: "0 3 * * *", revert_culprits: `+setting+`}]
`)))
		needs := OwnPermissions(c, c.Repositories)
		must.Equal(t, needs[slices.IndexFunc(needs, func(n Need) bool { return n.Name == PermissionContents })].Level, want)
	}
}
