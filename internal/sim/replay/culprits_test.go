package replay

import (
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const culpritsConfig = "testdata/culprits/pleasetest.yaml"

func TestRealJobsFindCulprits(t *testing.T) {
	playAll(t, Options{Config: must.Get(config.Load(culpritsConfig)), Execute: true}, without(glob(t, "testdata/culprits/*"), []string{culpritsConfig}))
}
