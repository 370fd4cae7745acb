package e2e

import (
	"os/exec"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestRunLocalBuildsAKeptTreeAgain(t *testing.T) {
	if _, err := exec.LookPath("make"); err != nil {
		t.Skip("needs make")
	}
	c := newCheckout(t, `      build: {run: 'make -s; cp -p "$MEET/built" built', artifacts: [built]}
      unit: {needs: build, run: 'test built -nt edited; echo "tested $(cat built)"'}
`)
	c.write("Makefile", "$(MEET)/built: edited\n\tgrep -v broken $< >$@.new && mv $@.new $@\n")
	must.Contain(t, c.local(0), "tested old")
	c.write("edited", "broken\n")
	c.local(1)
	c.write("edited", "new\n")
	must.Contain(t, c.local(0), "tested new")
	c.git("checkout", "--", "edited")
	must.Contain(t, c.local(0), "tested old")
}

func TestRunLocalSeesEditsThatGitWasToldToOverlook(t *testing.T) {
	c := newCheckout(t, `      unit: 'echo "tested $(cat edited)"'
`)
	c.git("update-index", "--assume-unchanged", "edited")
	c.write("edited", "newer\n")
	before := c.digest()
	must.Contain(t, c.local(0), "tested newer")
	want(t, "the checkout", c.digest(), before)
}
