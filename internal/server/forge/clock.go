package forge

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/golang-jwt/jwt/v4"
)

// signer dates the App's JWT by GitHub's clock, once GitHub has refused a date of this machine's.
type signer struct {
	ghinstallation.Signer
	now func() time.Time
	// ahead is how many seconds GitHub's clock is ahead.
	ahead atomic.Int64
}

func (s *signer) Sign(claims jwt.Claims) (string, error) {
	if c, ok := claims.(*jwt.RegisteredClaims); ok {
		issued := time.Unix(s.now().Unix()+s.ahead.Load(), 0).Add(-time.Minute)
		c.IssuedAt, c.ExpiresAt = jwt.NewNumericDate(issued), jwt.NewNumericDate(issued.Add(5*time.Minute))
	}
	return s.Signer.Sign(claims)
}

// asApp makes a call with the App's JWT, and again if only its dates were refused.
func (s *session) asApp(ctx context.Context, c call) (*answer, error) {
	got, err := s.follow(ctx, c, "")
	if err != nil || got.status != http.StatusUnauthorized || !mentions(got.message, "('iat')", "('exp')") {
		return got, err
	}
	s.app.signer.ahead.Store(got.date.Unix() - s.app.signer.now().Unix())
	return s.follow(ctx, c, "")
}

// Time returns GitHub's. A refusal of the App's key tells it too.
func (a *App) Time(ctx context.Context) (time.Time, error) {
	s := a.session(asApp)
	if err := s.checkLimits(ctx); err != nil {
		return time.Time{}, err
	}
	got, err := s.authenticated(ctx, get("read the time", "app"))
	if err != nil {
		return time.Time{}, err
	}
	// Any other answer may be a proxy's, with a clock of its own.
	date, err := http.ParseTime(got.header.Get("Date"))
	if err != nil || got.status != http.StatusOK && got.status != http.StatusUnauthorized {
		return time.Time{}, errors.Join(errors.New("GitHub did not tell the time: "+http.StatusText(got.status)), err)
	}
	return date, nil
}
