package forge

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

const maxExchangeBytes = 64 << 10

var (
	// ErrBadCode means that a sign-in's code is wrong, used or too old.
	ErrBadCode = errors.New("GitHub does not accept the code")
	// ErrBadClient means that GitHub refuses the client ID, its secret or the callback URL.
	ErrBadClient = errors.New("GitHub does not accept the App's client credentials or callback URL")
	// ErrOtherUser means that a login no longer belongs to the account that had it.
	ErrOtherUser = errors.New("the login has left its account")
)

// SignIn is the App's web application flow, with PKCE.
type SignIn struct {
	app                        *App
	clientID, secret, callback string
}

// SignIn returns the flow that ends at a callback URL of the App.
func (a *App) SignIn(clientID, secret, callback string) *SignIn {
	return &SignIn{app: a, clientID: strings.TrimSpace(clientID), secret: strings.TrimSpace(secret), callback: callback}
}

// siteURL is on the site that belongs to the API root: Enterprise Server has
// its API below /api/v3, while github.com and ghe.com have it on a host "api.".
func (a *App) siteURL(path string) string {
	site := *a.root
	var server bool
	if site.Path, server = strings.CutSuffix(site.Path, "api/v3/"); !server {
		site.Host = strings.TrimPrefix(site.Host, "api.")
	}
	return site.JoinPath(path).String()
}

func (s *SignIn) oauthURL(name string) string { return s.app.siteURL("login/oauth/" + name) }

// AuthorizeURL is where to send a person. The verifier is a secret of 43 to 128 letters and digits.
func (s *SignIn) AuthorizeURL(state, verifier string) string {
	challenge := sha256.Sum256([]byte(verifier))
	return s.oauthURL("authorize") + "?" + url.Values{
		"client_id": {s.clientID}, "redirect_uri": {s.callback}, "state": {state},
		"code_challenge": {base64.RawURLEncoding.EncodeToString(challenge[:])}, "code_challenge_method": {"S256"},
	}.Encode()
}

// Visitor is a person who has signed in.
type Visitor struct {
	User
	// Repositories are those of the App in which they have a role.
	Repositories []int64
}

// Finish finds out whose code it is, using that person's quota, and then revokes their token.
func (s *SignIn) Finish(ctx context.Context, code, verifier string) (Visitor, error) {
	value, err := s.exchange(ctx, code, verifier)
	if err != nil {
		return Visitor{}, fmt.Errorf("exchange the code: %w", err)
	}
	defer s.revoke(context.WithoutCancel(ctx), value)
	asUser := userCaller{&session{app: s.app}, value}
	var user wireUser
	if _, err := asUser.do(ctx, get("read the visitor", "user"), &user); err != nil {
		return Visitor{}, err
	}
	if user.ID <= 0 || user.Login == "" {
		return Visitor{}, errors.New("read the visitor: the answer names no account")
	}
	repositories, err := asUser.repositories(ctx)
	return Visitor{user.user(), repositories}, err
}

func (s *SignIn) exchange(ctx context.Context, code, verifier string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, s.app.timeout)
	defer cancel()
	form := url.Values{
		"client_id": {s.clientID}, "client_secret": {s.secret}, "redirect_uri": {s.callback}, "code": {code}, "code_verifier": {verifier},
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.oauthURL("access_token"), strings.NewReader(form.Encode()))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Accept", "application/json")
	response, err := s.app.plain.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var got struct {
		Token string `json:"access_token"`
		Error string `json:"error"`
	}
	// A refusal comes with status 200.
	err = json.NewDecoder(io.LimitReader(response.Body, maxExchangeBytes)).Decode(&got)
	switch {
	case got.Error == "bad_verification_code" || got.Error == "invalid_grant":
		return "", ErrBadCode
	case got.Error == "incorrect_client_credentials" || got.Error == "redirect_uri_mismatch":
		return "", fmt.Errorf("%w: %s", ErrBadClient, got.Error)
	case err != nil || got.Token == "":
		return "", fmt.Errorf("GitHub answered with status %d, error %q and no token", response.StatusCode, got.Error)
	}
	return got.Token, nil
}

// revoke may fail unnoticed, since the token is about to be forgotten anyway.
func (s *SignIn) revoke(ctx context.Context, value string) {
	ctx, cancel := context.WithTimeout(ctx, s.app.timeout)
	defer cancel()
	body, _ := json.Marshal(map[string]string{"access_token": value}) // strings always encode
	target := s.app.root.String() + "applications/" + segment(s.clientID) + "/token"
	request, err := http.NewRequestWithContext(ctx, http.MethodDelete, target, strings.NewReader(string(body)))
	if err != nil {
		return
	}
	request.SetBasicAuth(s.clientID, s.secret)
	request.Header.Set("Content-Type", "application/json")
	if response, err := s.app.plain.Do(request); err == nil {
		_ = response.Body.Close()
	}
}

// userCaller makes calls with a person's token.
type userCaller struct {
	session *session
	token   string
}

func (u userCaller) do(ctx context.Context, c call, result any) (*answer, error) {
	ctx, cancel := context.WithTimeout(ctx, u.session.app.timeout)
	defer cancel()
	got, err := u.session.follow(ctx, c, u.token)
	if err == nil && got.status != http.StatusOK && got.status != http.StatusCreated {
		err = got.failure()
	}
	if err == nil {
		err = json.Unmarshal(got.body, result)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.operation, err)
	}
	return got, nil
}

func (u userCaller) repositories(ctx context.Context) (ids []int64, err error) {
	type page struct {
		Installations []wireID `json:"installations"`
		Repositories  []wireID `json:"repositories"`
	}
	var installations []wireID
	if _, err = eachPage(ctx, u, get("list a visitor's installations", "user/installations"), func(p page) (int, bool) {
		installations = append(installations, p.Installations...)
		return len(p.Installations), false
	}); err != nil {
		return nil, err
	}
	for _, installation := range installations {
		list := get("list a visitor's repositories", "user/installations/%d/repositories", installation.ID)
		_, err := eachPage(ctx, u, list, func(p page) (int, bool) {
			ids = append(ids, convert(p.Repositories, func(r wireID) int64 { return r.ID })...)
			return len(p.Repositories), false
		})
		// One account that shuts the App or the person out must not bar the others.
		if err != nil && !IsRefusal(err) && !errors.Is(err, ErrSuspended) {
			return nil, err
		}
	}
	return ids, nil
}

// ReadableBy tells whether an account can read the repository. Asking again
// costs no quota while the answer is the same.
func (r *Repo) ReadableBy(ctx context.Context, user User) (bool, error) {
	var access struct {
		Permission Permission `json:"permission"`
		User       wireID     `json:"user"`
	}
	_, err := r.do(ctx, polled("read a permission", "collaborators/"+segment(user.Login)+"/permission"), &access)
	switch {
	case refusedWith(err, "is not a user"), err == nil && access.User.ID != 0 && access.User.ID != user.ID:
		return false, ErrOtherUser
	case err != nil:
		return false, err
	}
	level := access.Permission
	return access.User.ID == user.ID && (level == PermissionRead || level == PermissionWrite || level == PermissionAdmin), nil
}
