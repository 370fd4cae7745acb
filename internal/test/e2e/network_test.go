package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func pathWithBrokenNetwork(t *testing.T) string {
	return "PATH=" + filepath.Dir(must.WriteFile(t, t.TempDir()+"/slirp4netns", "#!/bin/sh\nexit 1\n")) + ":" + os.Getenv("PATH")
}

func TestARunnerWhoseJobsGetNoNetworkExitsUnlessToldToShareTheHosts(t *testing.T) {
	f := newFleet(t, cpuStage)
	command := f.command("node", f.sandboxed()...)
	command.Env = append(command.Env, pathWithBrokenNetwork(t))
	refused := Start(t, command)
	must.Equal(t, refused.Wait(), 1)
	refused.AwaitOutput(`(?s)slirp4netns ended.*--network host`)

	command.Env = append(command.Env, "PLEASETEST_NETWORK=host")
	StartRunner(t, command)
	f.wantPassed(f.request("true", "please test"))
}
