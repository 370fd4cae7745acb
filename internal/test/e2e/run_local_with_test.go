package e2e

import (
	"path/filepath"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestRunLocalTakesAStandingWithFromTheNextDirectory(t *testing.T) {
	c := newCheckout(t, "      unit: cat ../library/version\nwith: [example/library]\n")
	library := checkout{fleet: c.fleet, dir: filepath.Join(filepath.Dir(c.dir), "library")}
	must.Contain(t, c.local(1), "every run needs example/library beside it: clone it to "+library.dir)

	library.write("version", "not committed\n")
	library.git("init", "--quiet")
	must.Contain(t, c.local(0), "Taking example/library from "+library.dir, "[unit] not committed\n")
}
