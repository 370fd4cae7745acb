package gitmodules

import (
	"slices"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

const parent = "https://github.com/org/app.git"

var hosts = Hosts{Forge: "https://github.com", Others: []string{"https://gitlab.com", "https://git.example.org:8443"}}

var addresses = map[string][]string{
	"https://github.com/org/lib.git org/lib": {
		"../lib", "../lib.git/", "./../lib", "../../org/lib", "https://github.com/org/lib", "HTTPS://WWW.GitHub.com:443//org/lib.git",
		"http://github.com/org/lib", "https://someone@github.com/org/lib", "git@github.com:org/lib.git", "github.com:/org/lib",
		"ssh://git@github.com/org/lib.git", "ssh://git@ssh.github.com:443/org/lib.git", "git://github.com/org/lib.git",
	},
	"https://github.com/org/app.git org/app":     {"./"},
	"https://gitlab.com/a/b/c.git ":              {"https://gitlab.com/a/b/c.git", "git@gitlab.com:a/b/c.git"},
	"https://git.example.org:8443/My%20Lib/x ":   {"https://git.example.org:8443/My%20Lib/x"},
	"its address is a local path":                {"/srv/lib", "lib", "~/lib", "file:///srv/lib", "FILE:/srv/lib", `C:\lib`, "a/b:c"},
	"the transport ext is not allowed":           {"ext::true"},
	"the transport ftp is not allowed":           {"ftp://github.com/org/lib"},
	"its address holds a password":               {"https://someone:word@github.com/org/lib"},
	"its relative address leads out of the host": {"../../../example.org/org/lib"},
	"its address does not end in owner/name":     {"./sub", "../", "https://github.com/org/lib/tree/main", "https://github.com/org/...git"},
	"it has no address":                          {""},
	"its address is malformed": {
		"-u true", "https://github.com/org/../x", "https://github.com/org/%2e%2e", "https://github.com/org/lib?x", "https://github.com/org/l\nb", "https:///org/lib",
	},
	"the host github.com.example.org is not in checkout.hosts": {"https://github.com.example.org/org/lib", "https://github.com@github.com.example.org/org/lib"},
	"the host github.com:8443 is not in checkout.hosts":        {"https://github.com:8443/org/lib"},
	"the host git.example.org is not in checkout.hosts":        {"https://git.example.org/x"},
}

func TestResolve(t *testing.T) {
	for want, forms := range addresses {
		for _, written := range forms {
			address, err := hosts.Resolve(written, parent)
			got := address.URL + " " + address.Repository
			if err != nil {
				got = err.Error()
			}
			if got != want {
				t.Errorf("%q gives %q, want %q", written, got, want)
			}
		}
	}
	_, err := hosts.Resolve("../lib", "file:///srv/app")
	must.Fail(t, err, "local path")
}

func TestNames(t *testing.T) {
	const text = "[submodule \"a\"]\r\n\tURL=\"../A.git\" # ours\r\n#\turl = ../b\n\turl = https://gitlab.com/org/c\n"
	must.Equal(t, []bool{Names(text, parent, "org/a"), Names(text, parent, "org/b"), Names(text, parent, "org/c")}, []bool{true, false, false})
}

func FuzzResolve(f *testing.F) {
	for _, forms := range addresses {
		f.Add(forms[0])
	}
	f.Fuzz(func(t *testing.T, written string) {
		address, err := hosts.Resolve(written, parent)
		if err != nil {
			return
		}
		onForge := HostOf(address.URL) == hosts.Forge
		again, err := hosts.Resolve(address.URL, "")
		if onForge != (address.Repository != "") || !onForge && !slices.Contains(hosts.Others, HostOf(address.URL)) ||
			strings.Contains(address.URL, "/../") || len(address.URL) <= maxAddressBytes && (err != nil || again != address) {
			t.Errorf("%q gives %v, and that %v, %v", written, address, again, err)
		}
	})
}
