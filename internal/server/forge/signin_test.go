package forge

import (
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestSignInGoesToTheSiteOfTheAPI(t *testing.T) {
	for root, want := range map[string]string{
		"https://api.github.com":              "https://github.com",
		"https://api.acme.ghe.com/":           "https://acme.ghe.com",
		"https://git.example.org:8443/api/v3": "https://git.example.org:8443",
		"https://api.example.org/api/v3":      "https://api.example.org",
	} {
		parsed, err := parseRoot(root)
		must.OK(t, err)
		// The verifier and its challenge are those of RFC 7636, appendix B.
		got := (&App{root: parsed}).SignIn("id", "secret", "back").AuthorizeURL("s", "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk")
		want += "/login/oauth/authorize?client_id=id&code_challenge=E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM" +
			"&code_challenge_method=S256&redirect_uri=back&state=s"
		if got != want {
			t.Errorf("%s: got %s, want %s", root, got, want)
		}
	}
}
