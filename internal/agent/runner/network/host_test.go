package network

import (
	"fmt"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestNameservers(t *testing.T) {
	for text, want := range map[string]string{
		"": "[127.0.0.1]",
		"# nameserver 10.0.0.1\nnameserver\nnameserver dns.example\n":      "[127.0.0.1]",
		"search a.example\r\nnameserver\t127.0.0.53 # stub\r\n":            "[127.0.0.53]",
		"nameserver 10.0.0.1;old\nnameserver ::ffff:10.0.0.1":              "[10.0.0.1]",
		"nameserver 0.0.0.0\nnameserver ::\nnameserver 224.0.0.251\n":      "[127.0.0.1 ::1]",
		"nameserver fe80::1%eth0\nnameserver fd00::53%eth0\noptions edns0": "[fe80::1%eth0 fd00::53]",
	} {
		must.Equal(t, fmt.Sprint(nameservers(text)), want)
	}
}

func FuzzNameservers(f *testing.F) {
	f.Add("search example.org\nnameserver 127.0.0.53 # stub\nnameserver fe80::1%eth0\n")
	f.Fuzz(func(t *testing.T, text string) {
		servers := nameservers(text)
		must.Equal(t, len(servers) >= 1 && len(servers) <= maxNameservers, true)
		for _, server := range servers {
			must.Equal(t, server.IsValid() && !server.IsUnspecified(), true)
		}
	})
}

func TestUnknownModeIsRefused(t *testing.T) {
	must.Fail(t, new(Mode).Set("bridge"), "private or host")
}
