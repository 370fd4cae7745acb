package nettest

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// serve listens in the thread's namespace.
func (h *Host) serve(name string) {
	answer := func(message []byte) []byte {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.heard = append(h.heard, strings.TrimSpace(string(message)))
		return []byte(name + "\n")
	}
	h.serveStreams("tcp", ":"+Port, exchange(answer))
	h.serveStreams("unix", "@"+Port, exchange(answer))
	h.serveStreams("tcp", ":"+DownloadPort, func(conn net.Conn) {
		block := make([]byte, 1<<20)
		for range BulkBytes / len(block) {
			_, _ = conn.Write(block) // the reader counts
		}
	})
	h.serveStreams("tcp", ":"+UploadPort, func(conn net.Conn) {
		size, _ := io.CopyN(io.Discard, conn, BulkBytes)
		fmt.Fprintln(conn, size, "bytes")
	})
	h.serveStreams("tcp", ":"+EchoPort, func(conn net.Conn) {
		all, _ := io.ReadAll(conn)
		_, _ = conn.Write(all) // the sender compares
	})
	// An answer must come from the address that was asked.
	for _, address := range []string{Outside4, "[" + Outside6 + "]", ""} {
		h.serveDatagrams(address+":"+Port, answer)
	}
}

// resolve is a name server that has Outside4 for every name.
func (h *Host) resolve(address string) {
	answer := func(query []byte) []byte {
		const headerSize, typeA = 12, 1
		end := headerSize + slices.Index(query[headerSize:], 0) + 5
		reply := slices.Concat(query[:2], []byte{0x81, 0x80, 0, 1, 0, 0, 0, 0, 0, 0}, query[headerSize:end])
		if binary.BigEndian.Uint16(query[end-4:]) != typeA {
			return reply
		}
		reply[7] = 1
		return slices.Concat(reply, []byte{0xc0, headerSize, 0, typeA, 0, 1, 0, 0, 0, 0, 0, 4}, net.ParseIP(Outside4).To4())
	}
	if ip, zone, ok := strings.Cut(address, "%"); ok {
		address = fmt.Sprintf("%s%%%d", ip, up(zone)) // Go remembers names' indexes across namespaces
	}
	address = net.JoinHostPort(address, "53")
	h.serveDatagrams(address, answer)
	h.serveStreams("tcp", address, func(conn net.Conn) {
		for size := uint16(0); binary.Read(conn, binary.BigEndian, &size) == nil; {
			query := must.Get(io.ReadAll(io.LimitReader(conn, int64(size))))
			reply := answer(query)
			_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...)) // the asker notices
		}
	})
}

func exchange(answer func([]byte) []byte) func(net.Conn) {
	return func(conn net.Conn) {
		message := make([]byte, 512)
		size, _ := conn.Read(message)
		_, _ = conn.Write(answer(message[:size])) // the asker notices
	}
}

var anyAddress = net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) error {
	return socket.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_FREEBIND, 1) // a Unix socket has no such option
		check(unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEADDR, 1))
	})
}}

func (h *Host) serveStreams(network, address string, handle func(net.Conn)) {
	listener := must.Get(anyAddress.Listen(context.Background(), network, address))
	h.t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
}

func (h *Host) serveDatagrams(address string, answer func([]byte) []byte) {
	conn := must.Get(anyAddress.ListenPacket(context.Background(), "udp", address))
	h.t.Cleanup(func() { conn.Close() })
	go func() {
		message := make([]byte, 512)
		for size, from, err := conn.ReadFrom(message); err == nil; size, from, err = conn.ReadFrom(message) {
			_, _ = conn.WriteTo(answer(message[:size]), from) // the asker notices
		}
	}()
}
