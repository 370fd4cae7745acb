package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"testing"
	"testing/fstest"

	"github.com/pleasetest/pleasetest/internal/agent/runner/network"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestWhichJobsHaveTheHostsNetworkAndWhoIsTold(t *testing.T) {
	rdma := []string{"/dev/null", "/dev/infiniband/uverbs0"}
	for _, c := range []struct {
		options Options
		private bool
		told    string
	}{
		{Options{Devices: rdma[:1], Nodes: 1}, true, ""},
		{Options{Network: network.Host}, false, ""},
		{Options{Off: true}, false, ""},
		{Options{Devices: rdma}, false, "RDMA through /dev/infiniband/uverbs0"},
		{Options{Devices: []string{"/dev/cxi0"}}, false, "--network host"},
		{Options{Nodes: 2}, false, "across 2 nodes"},
		{Options{Devices: rdma, Nodes: 2, Network: network.Host}, false, ""},
		{Options{Devices: rdma, Nodes: 2, Network: network.Private}, true, ""},
	} {
		s := &Sandbox{options: c.options}
		must.Equal(t, s.hasOwnNetwork(""), c.private)
		must.Equal(t, s.Exposure(false) == "", c.told == "")
		must.Contain(t, s.Exposure(false), c.told)
	}
}

func TestNetworkAdvice(t *testing.T) {
	refused, tun := errors.New("refused"), &fstest.MapFile{Mode: 0o666}
	must.Contain(t, networkAdvice(&exec.Error{Name: "nsenter"}, fstest.MapFS{}), "util-linux")
	for want, host := range map[string]fstest.MapFS{
		"modprobe tun":          {},
		"--device /dev/net/tun": {".dockerenv": {}},
		"profile pleasetest /":  {"dev/net/tun": tun, "proc/sys/kernel/apparmor_restrict_unprivileged_userns": {Data: []byte("1\n")}},
		"nf_tables":             {"dev/net/tun": tun},
	} {
		must.Contain(t, networkAdvice(refused, host), want)
	}
	if os.Geteuid() != 0 {
		must.Contain(t, networkAdvice(refused, fstest.MapFS{"dev/net/tun": {Mode: 0o600}}), "chmod 666")
	}
}
