package web

import (
	"context"
	"net/http"
	"strconv"

	"github.com/pleasetest/pleasetest/internal/api"
)

// Adopter takes repositories over from cms-bot. With dryRun it stores and writes nothing.
type Adopter interface {
	Repository(ctx context.Context, name string, dryRun bool) (api.Adoption, error)
	Thread(ctx context.Context, name string, number int, dryRun bool) (api.AdoptedThread, error)
}

var errNoAdopter = api.Errorf(http.StatusBadRequest, "only a running server can adopt, as that reads GitHub")

func (s *server) addAdoptionRoutes() {
	const path = "adoptions/{owner}/{repo}"
	repository := func(c adminCall) (api.Adoption, error) {
		if s.Adopter == nil {
			return api.Adoption{}, errNoAdopter
		}
		return s.Adopter.Repository(c.Context(), c.PathValue("owner")+"/"+c.PathValue("repo"), c.Method != http.MethodPost)
	}
	thread := func(dryRun bool) func(adminCall) (api.AdoptedThread, error) {
		return func(c adminCall) (api.AdoptedThread, error) {
			number, err := strconv.ParseInt(c.PathValue("number"), 10, 32)
			switch {
			case s.Adopter == nil:
				return api.AdoptedThread{}, errNoAdopter
			case err != nil || number <= 0:
				return api.AdoptedThread{}, errNotFound
			}
			return s.Adopter.Thread(c.Context(), c.PathValue("owner")+"/"+c.PathValue("repo"), int(number), dryRun)
		}
	}
	adminRoute(s, http.MethodGet, path, repository)
	adminRoute(s, http.MethodPost, path, repository)
	adminRoute(s, http.MethodGet, path+"/{number}", thread(false))
	adminRoute(s, http.MethodGet, path+"/{number}/preview", thread(true))
}
