package runner

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestWithoutASandboxASocketFitsInTheTemporaryDirectory(t *testing.T) {
	need(t, "python3")
	s := newTestServer(t)
	options := s.options()
	options.WorkDir += "/" + strings.Repeat("long", 20)
	must.WriteFile(t, options.WorkDir+"/tmp/unrelated", "")
	t.Setenv("TMPDIR", options.WorkDir+"/tmp")
	stop := start(t, newTestRunner(t, options))
	result, log := s.awaitResult(s.add(protocol.Assignment{
		Script: `python3 -c 'import multiprocessing.connection as c; c.Listener(family="AF_UNIX")'; echo "tmp $(cd "$TMPDIR"; pwd -P)"`,
	}))
	must.Equal(t, result.Detail, "")
	must.Equal(t, result.Outcome, protocol.OutcomePassed)
	stop()
	_, err := os.Stat(regexp.MustCompile(`(?m)^tmp (.*)$`).FindStringSubmatch(log)[1])
	must.FailWith(t, err, os.ErrNotExist)
}

func TestTheTemporaryDirectoryOfAKilledRunnerIsRemoved(t *testing.T) {
	w := &workDir{root: t.TempDir()}
	dir := must.Get(w.newAttemptDir(""))
	must.OK(t, dir.shortenTmp())
	file := must.WriteFile(t, dir.shortTmp()+"/left", "")
	must.OK(t, w.removeAttemptDirs())
	_, err := os.Stat(file)
	must.FailWith(t, err, os.ErrNotExist)
}
