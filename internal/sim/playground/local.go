package playground

import (
	"net"
	"net/http"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/weburl"
)

// LocalOnly keeps a server on loopback from the other sites that are open in the same
// browser. They may link to it, but not post to it, load from it or frame it, and not
// reach it under a name of their own that they have pointed at loopback.
func LocalOnly(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Frame-Options", "DENY")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		switch {
		case !namesLoopback(r.Host):
			http.Error(w, "the demo answers only to its loopback address, or to localhost", http.StatusMisdirectedRequest)
		case isEmbeddedElsewhere(r):
			http.Error(w, "another site may only link to the demo", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// namesLoopback takes any port, which an SSH tunnel may change and DNS cannot.
func namesLoopback(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return weburl.IsLoopback(strings.Trim(host, "[]"))
}

func isEmbeddedElsewhere(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	return (site == "cross-site" || site == "same-site") && r.Header.Get("Sec-Fetch-Dest") != "document"
}
