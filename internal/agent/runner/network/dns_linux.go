package network

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	dnsPort = 53
	// These bound what a job can hold of the runner, for each resolver and protocol.
	maxQueries  = 64
	queryLimit  = 10 * time.Second
	maxDatagram = 4096
)

// relayDNS answers on two sockets of the job's network by asking the resolver at the same address in the host's.
// So the host's resolv.conf holds in the job as it is. It takes the files, and stops when ctx ends.
func relayDNS(ctx context.Context, udp, tcp *os.File, resolver netip.Addr) error {
	defer udp.Close()
	defer tcp.Close()
	address := netip.AddrPortFrom(resolver, dnsPort).String()
	datagrams, udpErr := net.FilePacketConn(udp)
	if udpErr == nil {
		context.AfterFunc(ctx, func() { datagrams.Close() })
		go relayDatagrams(ctx, datagrams, address)
	}
	streams, tcpErr := net.FileListener(tcp)
	if tcpErr == nil {
		context.AfterFunc(ctx, func() { streams.Close() })
		go relayStreams(ctx, streams, address)
	}
	return errors.Join(udpErr, tcpErr)
}

func relayDatagrams(ctx context.Context, job net.PacketConn, resolver string) {
	const headerSize = 12
	var queries errgroup.Group
	queries.SetLimit(maxQueries)
	for {
		query := make([]byte, maxDatagram)
		size, asker, err := job.ReadFrom(query)
		if err != nil {
			return
		}
		if size < headerSize {
			continue
		}
		queries.Go(func() error {
			answer := make([]byte, maxDatagram)
			err := talk(ctx, "udp", resolver, func(conn net.Conn) error {
				_, _ = conn.Write(query[:size]) // reading fails too
				size, err := conn.Read(answer)
				answer = answer[:size]
				return err
			})
			if err != nil {
				// SERVFAIL spares the job the wait for a resolver that is not there.
				answer = query[:size]
				answer[2], answer[3] = answer[2]|0x80, 2
			}
			_, err = job.WriteTo(answer, asker)
			return err
		})
	}
}

func relayStreams(ctx context.Context, listener net.Listener, resolver string) {
	var queries errgroup.Group
	queries.SetLimit(maxQueries)
	for {
		job, err := listener.Accept()
		if err != nil {
			return
		}
		queries.Go(func() error {
			defer job.Close()
			return talk(ctx, "tcp", resolver, func(conn net.Conn) error {
				go func() {
					_, _ = io.Copy(conn, job) // either end may hang up
					_ = conn.(*net.TCPConn).CloseWrite()
				}()
				_ = job.SetDeadline(time.Now().Add(queryLimit)) // a job that does not read must not hold the copy
				_, err := io.Copy(job, conn)
				return err
			})
		})
	}
}

// talk lends a connection to the resolver, for a limited time.
func talk(ctx context.Context, protocol, resolver string, use func(net.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, queryLimit)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, protocol, resolver)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	return use(conn)
}
