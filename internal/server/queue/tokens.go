package queue

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/connlimit"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Role is what a token is for. None includes another.
type Role string

// The roles.
const (
	RoleRunner Role = "runner"
	RoleAdmin  Role = "admin"
	// RoleLauncher reads the demand, and gets tickets with its own scope.
	RoleLauncher Role = "launcher"
	// RoleUploader sends the reports of runs that the external executor carries out.
	RoleUploader Role = "uploader"
)

var errUnknownToken = fmt.Errorf("%w: it is unknown or revoked; make one with `pleasetest token create`", protocol.ErrUnauthorized)

// ErrUnconfirmed refuses a token that may have been revoked since the backup from which the database was restored.
var ErrUnconfirmed = fmt.Errorf("%w: the server's database was restored, so an admin must confirm it with `pleasetest token confirm`", protocol.ErrUnauthorized)

var (
	tokenName      = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,99}$`)
	repositoryName = regexp.MustCompile(`^[a-z0-9._-]+/[a-z0-9._-]+$`)
)

// Scope limits a runner's token. Its JSON form is stored data.
type Scope struct {
	// Repositories, if any, are the only ones whose jobs the runner gets.
	Repositories []string `json:"repositories,omitempty"`
	// Tags, if any, are the only ones of the runner's own that count.
	Tags []string `json:"tags,omitempty"`
	// Untrusted adds the jobs that no trusted person asked for.
	Untrusted bool `json:"untrusted,omitempty"`
}

func (s Scope) allows(c class) bool {
	return (s.Untrusted || !c.Untrusted) &&
		(len(s.Repositories) == 0 || containsAll(s.Repositories, c.Repositories)) &&
		(len(s.Tags) == 0 || containsAll(s.Tags, c.Tags))
}

// TokenSpec describes a token to create.
type TokenSpec struct {
	Name string
	// Role is RoleRunner if empty.
	Role Role
	Scope
}

// Token is a stored token, without its secret.
type Token struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	Scope
	CreatedAt time.Time `json:"created_at"`
	RevokedAt time.Time `json:"revoked_at,omitzero"`
	// Unconfirmed tokens do not work until ConfirmTokens is called.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
}

// CreateToken returns a new token's secret. Only a hash of it is kept.
func (q *Queue) CreateToken(ctx context.Context, spec TokenSpec) (secret string, err error) {
	spec.Role = cmp.Or(spec.Role, RoleRunner)
	spec.Repositories, spec.Tags = lowerSet(spec.Repositories), lowerSet(spec.Tags)
	if err := spec.check(); err != nil {
		return "", err
	}
	secret = "pleasetest_" + string(spec.Role) + "_" + rand.Text()
	err = q.store.Write(ctx, func(tx *store.Tx) error {
		return tx.AddToken(store.Token{Name: spec.Name, Role: string(spec.Role), Scope: encode(spec.Scope)}, hashOf(secret))
	})
	if errors.Is(err, store.ErrExists) {
		return "", fmt.Errorf("a token named %q %w; revoke it first, or choose another name", spec.Name, err)
	} else if err != nil {
		return "", err
	}
	return secret, nil
}

func (spec TokenSpec) check() error {
	switch {
	case !tokenName.MatchString(spec.Name):
		return fmt.Errorf("a token's name is 1 to 100 letters, digits and . _ @ -, not %.60q", spec.Name)
	case spec.Role != RoleRunner && spec.Role != RoleAdmin && spec.Role != RoleLauncher && spec.Role != RoleUploader:
		return fmt.Errorf("a token's role is runner, launcher, uploader or admin, not %.60q", spec.Role)
	case spec.Role == RoleAdmin && (len(spec.Repositories) > 0 || len(spec.Tags) > 0 || spec.Untrusted):
		return errors.New("repositories, tags and untrusted jobs apply to a runner's token, not to an admin's")
	case spec.Role == RoleUploader && (len(spec.Tags) > 0 || spec.Untrusted):
		return errors.New("tags and untrusted jobs apply to a runner's token, not to an uploader's")
	}
	for _, repository := range spec.Repositories {
		if !repositoryName.MatchString(repository) {
			return fmt.Errorf("write a repository as owner/name, not %.60q", repository)
		}
	}
	for _, tag := range spec.Tags {
		if err := checkName("a tag", tag); err != nil {
			return err
		}
	}
	return nil
}

// Tokens lists every token but the tickets, the revoked ones too, oldest first.
func (q *Queue) Tokens(ctx context.Context) ([]Token, error) {
	rows, err := store.Get(ctx, q.store, (*store.Tx).Tokens)
	return store.Convert(rows, err, func(row store.Token) (Token, error) {
		scope, err := decode[Scope](row.Scope)
		return Token{Name: row.Name, Role: Role(row.Role), Scope: scope, CreatedAt: row.CreatedAt, RevokedAt: row.RevokedAt, Unconfirmed: row.Unconfirmed}, err
	})
}

// RevokeToken ends the token of that name and its tickets, or returns store.ErrNotFound.
// Its runners' jobs go to others when their leases run out.
func (q *Queue) RevokeToken(ctx context.Context, name string) error {
	return q.store.Write(ctx, func(tx *store.Tx) error {
		tx.Notify(topicQueue)
		return tx.RevokeToken(name)
	})
}

// ConfirmTokens lets tokens work again after a restore, and returns their names. Without names it takes all that wait.
// If one is not in use, none is confirmed, and the error is store.ErrNotFound.
func (q *Queue) ConfirmTokens(ctx context.Context, names ...string) (confirmed []string, err error) {
	err = q.store.Write(ctx, func(tx *store.Tx) (err error) {
		if confirmed = names; len(names) == 0 {
			confirmed, err = tx.UnconfirmedTokens()
		}
		for _, name := range confirmed {
			err = cmp.Or(err, tx.ConfirmToken(name))
		}
		return err
	})
	return confirmed, err
}

// AuthenticateAdmin returns the name of the admin token that a request bears.
// Without one, the error wraps protocol.ErrUnauthorized.
func (q *Queue) AuthenticateAdmin(r *http.Request) (name string, err error) {
	from, err := q.authenticateRequest(r, RoleAdmin)
	return from.name, err
}

// caller is the token behind a request.
type caller struct {
	id     int64
	name   string
	hash   string
	scope  Scope
	ticket bool
}

func (q *Queue) authenticateRequest(r *http.Request, role Role) (caller, error) {
	secret := protocol.ReadToken(r)
	if secret == "" {
		return caller{}, fmt.Errorf("%w: the request has no bearer token", protocol.ErrUnauthorized)
	}
	from, err := store.Get(r.Context(), q.store, func(tx *store.Tx) (caller, error) { return authenticate(tx, hashOf(secret), role) })
	connlimit.SetTrusted(r.Context(), err == nil)
	return from, err
}

func authenticate(tx *store.Tx, hash string, role Role) (caller, error) {
	token, err := tx.TokenByHash(hash)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return caller{}, errUnknownToken
	case err != nil:
		return caller{}, err
	case token.Unconfirmed:
		return caller{}, ErrUnconfirmed
	case Role(token.Role) != role:
		return caller{}, fmt.Errorf("%w: its role is %s, and this needs the role %s", protocol.ErrUnauthorized, token.Role, role)
	}
	scope, err := decode[Scope](token.Scope)
	return caller{id: token.ID, name: token.Name, hash: hash, scope: scope, ticket: token.LauncherID != 0}, err
}

// hashOf needs no salt or stretching, as a secret has 128 random bits.
func hashOf(secret string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(secret)))
}
