package forge

import (
	"context"
	"errors"
	"net/http"
	"time"
)

// Time returns GitHub's. A refusal tells it too, as when this machine's clock is too wrong to sign with.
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
