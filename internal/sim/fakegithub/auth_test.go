package fakegithub

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v4"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func (w *world) claims(overrides jwt.MapClaims) jwt.MapClaims {
	claims := jwt.MapClaims{"iss": fmt.Sprint(w.AppID()), "iat": time.Now().Unix() - 60, "exp": time.Now().Unix() + 300}
	maps.Copy(claims, overrides)
	return claims
}

func (w *world) jwt(overrides jwt.MapClaims) string {
	return must.Get(jwt.NewWithClaims(jwt.SigningMethodRS256, w.claims(overrides)).SignedString(must.Get(jwt.ParseRSAPrivateKeyFromPEM(AppKeyPEM()))))
}

func (w *world) mint(status int, body string) document {
	w.t.Helper()
	return w.ask(status, fmt.Sprintf("POST /app/installations/%d/access_tokens %s", w.app.ID(), body), "Authorization", "Bearer "+w.jwt(nil))
}

func TestAppRoutesNeedAValidJWT(t *testing.T) {
	w := newWorld(t, Options{})
	now := time.Now().Unix()
	for name, credential := range map[string]string{
		"installation token": w.token,
		"other key":          must.Get(jwt.NewWithClaims(jwt.SigningMethodRS256, w.claims(nil)).SignedString(must.Get(rsa.GenerateKey(rand.Reader, 1024)))),
		"other algorithm":    must.Get(jwt.NewWithClaims(jwt.SigningMethodHS256, w.claims(nil)).SignedString([]byte("key"))),
		"other App":          w.jwt(jwt.MapClaims{"iss": 1}),
		"expired":            w.jwt(jwt.MapClaims{"exp": now - 1}),
		"no expiry":          w.jwt(jwt.MapClaims{"exp": nil}),
		"too long":           w.jwt(jwt.MapClaims{"exp": now + 700}),
		"not yet issued":     w.jwt(jwt.MapClaims{"iat": now + 100}),
	} {
		t.Log(name)
		w.ask(401, "GET /app", "Authorization", "Bearer "+credential)
	}
	w.token = w.jwt(jwt.MapClaims{"iss": w.AppID()})
	id := fmt.Sprint(w.app.ID())
	w.ask(200, "GET /api/v3/app").has("slug=pleasetest")
	w.ask(200, "GET /app/installations").has("#=1", "0.id="+id)
	w.ask(200, "GET /app/installations/"+id).has("account.login=acme")
	w.get("/installation").has("id=" + id)
	w.ask(401, "GET "+widgets)
}

func TestNarrowToken(t *testing.T) {
	w := newWorld(t, Options{})
	must.Get(w.CreateRepo("acme/secret", RepoOptions{Private: true}))
	must.Get(w.CreateRepo("acme/open", RepoOptions{}))
	w.ask(200, "GET /repos/acme/secret").has("private=true")
	w.mint(422, `{"permissions":{"workflows":"write"}}`)
	w.mint(422, `{"repositories":["missing"]}`)

	w.token = w.mint(201, `{"repositories":["widgets"],"permissions":{"contents":"read"}}`).at("token")
	w.ask(200, "GET /installation/repositories").has("total_count=1")
	w.get("/git/ref/heads/main").has("object.sha=" + w.repo.Tip("main"))
	w.ask(404, "GET /repos/acme/secret")
	w.ask(200, "GET /repos/acme/open")
	w.ask(403, `POST /repos/acme/open/labels {"name":"x"}`)
	denied := w.ask(403, "PUT "+widgets+"/pulls/100/merge")
	must.Equal(t, denied.header.Get("X-Accepted-GitHub-Permissions"), "contents=write")
}

func TestTokensEnd(t *testing.T) {
	newWorld(t, Options{TokenLifetime: time.Nanosecond}).ask(401, "GET "+widgets)

	w := newWorld(t, Options{})
	w.wait(48 * time.Hour) // the simulated clock does not age a token
	w.get("")
	w.RevokeTokens()
	w.ask(401, "GET "+widgets)
	w.token = w.mint(201, "").at("token")

	w.app.Suspend()
	must.Get(w.pull.Comment("tester", "unheard"))
	w.sent("installation suspend").has("installation.suspended_by.login=" + AdminLogin)
	w.ask(403, "GET "+widgets)
	w.mint(403, "")
	w.app.Unsuspend()
	w.get("")

	w.app.RemoveRepo(w.repo)
	must.Get(w.pull.Comment("tester", "unheard"))
	w.app.AddRepo(w.repo)
	w.app.Uninstall()
	w.sent("installation unsuspend", "installation_repositories removed", "installation_repositories added", "installation deleted")
	w.ask(401, "GET "+widgets)
	w.mint(404, "")
}

func TestPeople(t *testing.T) {
	w := newWorld(t, Options{})
	const core = "GET /orgs/acme/teams/core/memberships/"
	w.AddTeamMember("acme", "core", "Core-Signer")
	w.sent("membership added").has("team.slug=core", "member.login=Core-Signer", "organization.login=acme")
	w.InviteTeamMember("acme", "core", "newcomer")
	w.ask(200, core+"core-signer").has("state=active")
	w.ask(200, core+"newcomer").has("state=pending")
	w.RemoveTeamMember("acme", "core", "core-signer")
	w.sent("membership removed")
	w.ask(404, core+"core-signer")

	w.repo.SetCollaborator("maintainer", Maintain)
	w.get("/collaborators/maintainer/permission").has("permission=write", "role_name=maintain")
	w.get("/collaborators/contributor/permission").has("permission=read")

	id := w.AddUser("maintainer")
	ok(w.RenameUser("maintainer", "renamed"))
	w.ask(404, "GET /users/maintainer")
	w.ask(200, "GET /users/renamed").has(fmt.Sprint("id=", id))
	w.ask(200, "GET /users/pleasetest%5Bbot%5D").has("type=Bot")
}
