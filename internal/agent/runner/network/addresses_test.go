package network

import (
	"os"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestComposeClosesTheSameAddressesAndKeepsDockersProfiles(t *testing.T) {
	compose := string(must.Get(os.ReadFile("../../../../deploy/compose.yaml")))
	for _, prefix := range closed {
		if a := prefix.Addr(); a.Is4() && !a.IsUnspecified() && prefix != link4.Address.Masked() && (a.IsGlobalUnicast() || a.IsLinkLocalUnicast()) {
			must.Contain(t, compose, " "+strings.TrimSuffix(prefix.String(), "/32"))
		}
	}
	must.Equal(t, strings.Contains(compose, "unconfined"), false)
}
