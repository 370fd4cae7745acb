// Package weburl holds the rules for the address of a server that someone types.
package weburl

import (
	"net/netip"
	"net/url"
	"strings"
)

// Plain parses an http or https address to which a path can be added: it has no user, query, fragment or space.
func Plain(text string) (u *url.URL, ok bool) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(text, "?# ") {
		return nil, false
	}
	return u, true
}

// Exposed tells whether what is sent to an address would leave this machine unencrypted.
func Exposed(u *url.URL) bool { return u.Scheme == "http" && !IsLoopback(u.Hostname()) }

// IsLoopback tells whether a host, without port or brackets, is this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
