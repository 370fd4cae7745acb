package runner

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/test/nettest"
)

func TestAJobWhoseNetworkIsLostHasAnInfrastructureError(t *testing.T) {
	nettest.Run(t, nettest.Layout{IPv4: true}, func() {
		s := newTestServer(t)
		start(t, newTestRunner(t, s.sandboxed()))
		job := s.add(protocol.Assignment{Script: "echo closed >/dev/tcp/127.0.0.1/" + nettest.Port + " || echo started; sleep 60"})
		s.awaitStart(job)
		must.OK(t, nettest.KillSlirp())
		result, _ := s.awaitResult(job)
		must.Equal(t, result.Outcome, protocol.OutcomeInfraError)
		must.Contain(t, result.Detail, "network was lost: slirp4netns ended")
	})
}

func TestAPreparedJobsNetworkIsUsedOrEnded(t *testing.T) {
	nettest.Run(t, nettest.Layout{IPv4: true}, func() {
		s := newTestServer(t)
		core, events := observer.New(zap.InfoLevel)
		options := s.sandboxed()
		options.Logger = zap.New(core)
		start(t, newTestRunner(t, options))
		job := protocol.Assignment{Run: 9, Job: 5, Stage: "unit", TimeLimit: protocol.Duration(time.Minute), Cards: []string{h100.ID}, Script: "readlink /proc/self/ns/net"}
		for i, used := range []bool{true, false} {
			must.Eventually(t, "the last network to go", func() bool { return len(nettest.Processes(os.Getpid())) == 0 })
			s.with(func() { s.tellOf(job.Files()) })
			must.Eventually(t, "the preparation", func() bool {
				return events.FilterMessage("job prepared").Len() > i && len(nettest.Processes(os.Getpid())) == 2
			})
			namespace := must.Get(os.Readlink(fmt.Sprintf("/proc/%d/ns/net", nettest.Processes(os.Getpid())["pleasetest-network"])))
			if used {
				_, log := s.awaitResult(s.add(job))
				must.Equal(t, strings.Contains(log, namespace+"\n"), true)
			} else {
				s.with(func() { s.tellOf(protocol.Assignment{Job: 6}) })
			}
		}
		must.Eventually(t, "the unused network to go", func() bool { return len(nettest.Processes(os.Getpid())) == 0 })
	})
}

func TestAJobsLogSaysWhyItHasTheHostsNetwork(t *testing.T) {
	nettest.Run(t, nettest.Layout{}, func() {
		s := newTestServer(t)
		options := s.sandboxed()
		options.Sandbox.Nodes = 2
		start(t, newTestRunner(t, options))
		_, log := s.awaitResult(s.add(protocol.Assignment{Script: "exec 3<>/dev/tcp/127.0.0.1/" + nettest.Port + "; echo open >&3; cat <&3"}))
		must.Contain(t, log, "because work across 2 nodes needs it", "\nhost\n")
	})
}
