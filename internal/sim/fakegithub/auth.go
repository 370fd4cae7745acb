package fakegithub

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v4"
)

var appKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err) // only an invalid size can fail
	}
	return key
})

// AppKeyPEM returns the App's private key as GitHub hands it out. It is
// generated once per process, and every Server accepts it.
func AppKeyPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(appKey())})
}

// Permissions maps a permission, such as "contents", to "read" or "write".
type Permissions map[string]string

func (p Permissions) allow(name, level string) bool {
	return p[name] == "write" || p[name] == "read" && level == "read"
}

type token struct {
	installation    *Installation
	repos           []*Repo // nil for all of the installation's
	permissions     Permissions
	issued, expires time.Time
}

func (t *token) covers(repo *Repo) bool {
	return t.installation.covers(repo) && (t.repos == nil || slices.Contains(t.repos, repo))
}

// RevokeTokens makes every installation token issued so far answer 401.
func (s *Server) RevokeTokens() {
	defer s.lock()()
	clear(s.tokens)
}

func (s *Server) issue(t *token) string {
	t.issued = time.Now()
	t.expires = time.Now().Add(s.options.TokenLifetime).UTC().Truncate(time.Second)
	// Longer than 40 characters, as GitHub's tokens may be.
	secret := fmt.Sprintf("ghs_%d_%s%s", appID, rand.Text(), rand.Text())
	s.tokens[secret] = t
	return secret
}

func (s *Server) checkToken(secret string) (*token, error) {
	t := s.tokens[secret]
	if t == nil || t.installation.deleted || !time.Now().Before(t.expires) {
		return nil, refuse(http.StatusUnauthorized, "Bad credentials")
	}
	// A new token is unknown at first, and then known without its permissions.
	if age := time.Since(t.issued); age < s.options.TokenDelay/2 {
		return nil, refuse(http.StatusUnauthorized, "Bad credentials")
	} else if age < s.options.TokenDelay {
		t = &token{installation: t.installation, repos: t.repos}
	}
	if t.installation.suspendedBy != nil {
		return nil, errSuspended
	}
	return t, nil
}

func (s *Server) checkJWT(text string) error {
	parser := jwt.NewParser(jwt.WithValidMethods([]string{"RS256"}), jwt.WithJSONNumber(), jwt.WithoutClaimsValidation())
	claims := jwt.MapClaims{}
	_, err := parser.ParseWithClaims(text, claims, func(*jwt.Token) (any, error) { return &appKey().PublicKey, nil })
	now := time.Now()
	var problem string
	switch issuer := fmt.Sprint(claims["iss"]); {
	case err != nil:
		problem = "A JSON web token could not be decoded"
	case issuer != strconv.FormatInt(appID, 10) && issuer != s.ClientID():
		problem = "'Issuer' claim ('iss') does not name this App"
	case !claims.VerifyIssuedAt(now.Unix(), true):
		problem = "'Issued at' claim ('iat') must be a time in the past"
	case !claims.VerifyExpiresAt(now.Unix(), true):
		problem = "'Expiration time' claim ('exp') must be a time in the future"
	case claims.VerifyExpiresAt(now.Add(10*time.Minute).Unix(), true):
		problem = "'Expiration time' claim ('exp') is too far in the future"
	default:
		return nil
	}
	return refuse(http.StatusUnauthorized, problem)
}

func (c *call) authenticate(needed access) (err error) {
	scheme, credential, _ := strings.Cut(c.request.Header.Get("Authorization"), " ")
	switch scheme = fold(scheme); {
	case needed == ownCheck:
		return nil
	case needed == appJWT && scheme == "bearer":
		return c.server.checkJWT(credential)
	case needed == appJWT:
		return refuse(http.StatusUnauthorized, "A JSON web token could not be decoded")
	case scheme == "bearer" || scheme == "token":
		c.token, err = c.server.checkToken(credential)
		return err
	}
	return refuse(http.StatusUnauthorized, "Requires authentication")
}

func (c *call) authorize(needed access) error {
	if needed == appJWT || needed == anyToken || needed == ownCheck {
		return nil
	}
	level := "write"
	if c.request.Method == http.MethodGet {
		level = "read"
	}
	if c.repo != nil && !c.token.covers(c.repo) {
		if level == "read" { // it is public, or it would not have been found
			return nil
		}
		return errNotAccessible
	}
	var accepted []string
	for _, name := range c.permissionsFor(needed) {
		if c.token.permissions.allow(name, level) {
			return nil
		}
		accepted = append(accepted, name+"="+level)
	}
	c.header.Set("X-Accepted-GitHub-Permissions", strings.Join(accepted, "; "))
	return errNotAccessible
}

// permissionsFor lists the permissions of which any one is enough.
func (c *call) permissionsFor(needed access) []string {
	switch {
	case needed != issuesOrPulls:
		return []string{string(needed)}
	case c.thread == nil:
		return []string{"issues", "pull_requests"}
	case c.thread.pull != nil:
		return []string{"pull_requests"}
	}
	return []string{"issues"}
}
