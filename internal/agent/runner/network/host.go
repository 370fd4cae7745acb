package network

import (
	"context"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const (
	lookUpLimit = 3 * time.Second
	// maxNameservers is more than a C library reads.
	maxNameservers = 8
)

func hostAddresses() []netip.Addr {
	all, _ := net.InterfaceAddrs() // without them the job has no outside, as on a host that has none
	return parseAddresses(all)
}

func parseAddresses(all []net.Addr) (addresses []netip.Addr) {
	for _, a := range all {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil {
			addresses = append(addresses, prefix.Addr())
		}
	}
	return addresses
}

type hostName struct {
	name string
	// addresses are those of the host's own that the name stands for.
	addresses []netip.Addr
}

// ownName is looked up once, since a resolver that is down would delay every job.
var ownName = sync.OnceValue(func() hostName {
	ctx, cancel := context.WithTimeout(context.Background(), lookUpLimit)
	defer cancel()
	// A name that does not resolve on the host need not in a job.
	name, _ := os.Hostname()
	found, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	found = lists.Filter(lists.Map(found, netip.Addr.Unmap), netip.Addr.IsGlobalUnicast)
	return hostName{strings.ToLower(name), lists.Filter(hostAddresses(), func(a netip.Addr) bool { return slices.Contains(found, a) })}
})

// nameservers reads the text of resolv.conf. One that names none means this machine.
func nameservers(text string) (servers []netip.Addr) {
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) < 2 || fields[0] != "nameserver" || len(servers) == maxNameservers {
			continue
		}
		word, _, _ := strings.Cut(strings.ReplaceAll(fields[1], ";", "#"), "#")
		address, err := netip.ParseAddr(word)
		if address = address.Unmap(); !address.IsLinkLocalUnicast() {
			address = address.WithZone("")
		}
		if address == netip.IPv4Unspecified() {
			address = localhost
		} else if address.IsUnspecified() {
			address = netip.IPv6Loopback()
		}
		if err == nil && !address.IsMulticast() && !slices.Contains(servers, address) {
			servers = append(servers, address)
		}
	}
	if len(servers) == 0 {
		return []netip.Addr{localhost}
	}
	return servers
}

var localhost = netip.MustParseAddr("127.0.0.1")
