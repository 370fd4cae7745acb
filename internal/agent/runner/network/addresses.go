package network

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// link is a job's address and its gateway's, in one family. They are the same in every job.
type link struct {
	Address netip.Prefix
	Gateway netip.Addr
}

var (
	// RFC 7335 sets this range aside for translation within one host. The gateway is where slirp4netns puts it.
	link4 = link{netip.MustParsePrefix("192.0.0.4/29"), netip.MustParseAddr("192.0.0.2")}
	// slirp4netns has no other range.
	link6 = link{netip.MustParsePrefix("fd00::100/64"), netip.MustParseAddr("fd00::2")}
)

// closed are the addresses to which nothing leaves a job's network.
var closed = lists.Map([]string{
	// The host's loopback, by each of its names. slirp4netns can take the gateway for it.
	"127.0.0.0/8", "0.0.0.0/8", "::/96", "::ffff:0:0/96", link4.Address.Masked().String(), link6.Address.Masked().String(),
	// Link-local: unicast, multicast, broadcast, and through NAT64.
	"169.254.0.0/16", "fe80::/10", "224.0.0.0/24", "ff01::/16", "ff02::/16", "255.255.255.255/32", "64:ff9b::a9fe:0/112",
	// Metadata services at other addresses.
	"fd00:a9fe:a9fe::1/128",                       // Akamai
	"100.100.100.200/32", "fd00:100::100:200/128", // Alibaba
	"fd00:ec2::/32",                            // AWS
	"168.63.129.16/32",                         // Azure
	"fd20:ce::254/128",                         // Google
	"192.0.0.192/32", "fd00:c1::a9fe:a9fe/128", // Oracle
	"fd00:42::42/128", // Scaleway
	"100.96.0.96/32",  // Volcengine
}, netip.MustParsePrefix)

func isClosed(address netip.Addr) bool {
	return slices.ContainsFunc(closed, func(p netip.Prefix) bool { return p.Contains(address.Unmap().WithZone("")) })
}

// CheckProxy refuses a variable that names a proxy which a job cannot reach. Any other variable passes.
func CheckProxy(name, value string) error {
	if name := strings.ToLower(name); !strings.HasSuffix(name, "_proxy") || strings.HasSuffix(name, "no_proxy") {
		return nil
	}
	if !strings.Contains(value, "://") {
		value = "http://" + value
	}
	var host string
	if proxy, err := url.Parse(value); err == nil {
		host = strings.TrimSuffix(strings.ToLower(proxy.Hostname()), ".")
	}
	address, _ := netip.ParseAddr(host) // a name gives an address that is in no range
	own := ownName()
	if isClosed(address) || slices.Contains(own.addresses, address) || host == own.name || strings.HasSuffix("."+host, ".localhost") {
		return fmt.Errorf("$%s names a proxy at %s, which a job with a network of its own cannot reach. "+
			"Give the proxy another address, or pass --network host", name, host)
	}
	return nil
}
