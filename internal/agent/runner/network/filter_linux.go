package network

import (
	"net"
	"net/netip"

	"github.com/google/nftables"
	"github.com/google/nftables/binaryutil"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

// installFilter rejects what would leave for these addresses. Routes cannot do that: the kernel overrules them for
// a socket that is bound to an interface, which takes no capability.
func installFilter(prefixes []netip.Prefix) error {
	const loopbackIndex, neighbourSolicitation, neighbourAdvertisement = 1, 135, 136
	conn, err := nftables.New()
	if err != nil {
		return err
	}
	table := conn.AddTable(&nftables.Table{Family: nftables.TableFamilyINet, Name: "pleasetest"})
	chain := conn.AddChain(&nftables.Chain{
		Table: table, Name: "output", Type: nftables.ChainTypeFilter, Hooknum: nftables.ChainHookOutput, Priority: nftables.ChainPriorityFilter,
	})
	conn.AddRule(&nftables.Rule{Table: table, Chain: chain, Exprs: []expr.Any{
		&expr.Meta{Key: expr.MetaKeyOIF, Register: 1},
		&expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: binaryutil.NativeEndian.PutUint32(loopbackIndex)},
		&expr.Verdict{Kind: expr.VerdictAccept},
	}})
	// The kernel and slirp4netns find each other with these. No job can send one, and none is passed on.
	conn.AddRule(&nftables.Rule{Table: table, Chain: chain, Exprs: []expr.Any{
		&expr.Meta{Key: expr.MetaKeyL4PROTO, Register: 1},
		&expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: []byte{unix.IPPROTO_ICMPV6}},
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseTransportHeader, Len: 1},
		&expr.Range{Op: expr.CmpOpEq, Register: 1, FromData: []byte{neighbourSolicitation}, ToData: []byte{neighbourAdvertisement}},
		&expr.Verdict{Kind: expr.VerdictAccept},
	}})
	// Only a reset ends a connection's first try at once.
	refuse := conn.AddChain(&nftables.Chain{Table: table, Name: "refuse"})
	conn.AddRule(&nftables.Rule{Table: table, Chain: refuse, Exprs: []expr.Any{
		&expr.Meta{Key: expr.MetaKeyL4PROTO, Register: 1},
		&expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: []byte{unix.IPPROTO_TCP}},
		&expr.Reject{Type: unix.NFT_REJECT_TCP_RST},
	}})
	conn.AddRule(&nftables.Rule{Table: table, Chain: refuse, Exprs: []expr.Any{&expr.Verdict{Kind: expr.VerdictDrop}}})
	for _, prefix := range prefixes {
		conn.AddRule(&nftables.Rule{Table: table, Chain: chain, Exprs: append(goesTo(prefix), &expr.Verdict{Kind: expr.VerdictGoto, Chain: refuse.Name})})
	}
	return conn.Flush()
}

func goesTo(prefix netip.Prefix) []expr.Any {
	family, destinationOffset := byte(unix.NFPROTO_IPV4), uint32(16)
	if prefix.Addr().Is6() {
		family, destinationOffset = unix.NFPROTO_IPV6, 24
	}
	address := prefix.Addr().AsSlice()
	size := uint32(len(address))
	return []expr.Any{
		&expr.Meta{Key: expr.MetaKeyNFPROTO, Register: 1},
		&expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: []byte{family}},
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: destinationOffset, Len: size},
		&expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: size, Mask: net.CIDRMask(prefix.Bits(), 8*len(address)), Xor: make([]byte, size)},
		&expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: address},
	}
}
