package runner

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestJobsWithOtherCommitsDoNotBuildInOneTreeAtOnce(t *testing.T) {
	for _, place := range []string{"mount", "host"} {
		t.Run(place, func(t *testing.T) {
			p, tree, gates := newProject(t), t.TempDir(), t.TempDir()
			good, broken, options := p.version("a.c", "1"), p.version("a.c", "broken"), sandbox.Options{Mounts: []string{tree + ":rw", gates}}
			if place == "host" {
				options = sandbox.Options{Off: true}
				push := func(source string) []protocol.Checkout {
					head := p.up.PullRequest(1, p.up.Root, map[string]string{"Makefile": makefile, "a.c": source})
					return []protocol.Checkout{p.up.Checkout(p.up.Root, head)}
				}
				good, broken = push("1"), push("broken")
			}
			m, build := p.machine(options), "make B="+tree+"; "
			m.run(p.version("a.c", "0"), build, "a.o app")
			first := m.start(protocol.Assignment{Checkouts: good, Env: map[string]string{"GATE": gates + "/open"}, Script: "echo started; " + atGate + build + "touch " + tree + "/done"})
			m.awaitStart(first)

			result, _ := m.awaitResult(m.start(protocol.Assignment{Checkouts: broken, Script: build, TimeLimit: protocol.Duration(8 * time.Second)}))
			must.Equal(t, result.Outcome, protocol.OutcomeInfraError)
			must.Contain(t, result.Detail, "with other commits")

			second := m.start(protocol.Assignment{Checkouts: broken, Env: map[string]string{"GATE": tree + "/done"}, Script: atGate + build})
			m.await("the second job to wait", func() bool { return strings.Contains(string(second.log), "Waiting for") })
			must.OK(t, os.WriteFile(gates+"/open", nil, 0o600))
			m.expect(first, "a.o app")
			m.expect(second, "failed")
		})
	}
}

func TestJobsShareAMountWithoutABuildTree(t *testing.T) {
	p, dir := newProject(t), t.TempDir()
	m := p.machine(sandbox.Options{Mounts: []string{dir + ":rw"}})
	first := m.start(protocol.Assignment{Checkouts: p.version("a.c", "1"), Env: map[string]string{"GATE": dir + "/open"}, Script: "echo started; " + atGate})
	m.awaitStart(first)
	m.run(p.version("a.c", "2"), "touch "+dir+"/open", "")
	m.expect(first, "")
}
