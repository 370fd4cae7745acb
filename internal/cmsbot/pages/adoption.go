package pages

import (
	"context"
	"net/http"
	"strconv"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/web"
)

// Adopter takes repositories over from cms-bot. With dryRun it stores and writes nothing.
type Adopter interface {
	Repository(ctx context.Context, name string, dryRun bool) (api.Adoption, error)
	Thread(ctx context.Context, name string, number int, dryRun bool) (api.AdoptedThread, error)
}

var errNoAdopter = api.Errorf(http.StatusBadRequest, "only a running server can adopt, as that reads GitHub")

func (e Extension) addAdoptionRoutes(site web.Site) {
	const path = "adoptions/{owner}/{repo}"
	repository := func(r *http.Request) (api.Adoption, error) {
		if e.Adopter == nil {
			return api.Adoption{}, errNoAdopter
		}
		return e.Adopter.Repository(r.Context(), r.PathValue("owner")+"/"+r.PathValue("repo"), r.Method != http.MethodPost)
	}
	thread := func(dryRun bool) func(*http.Request) (api.AdoptedThread, error) {
		return func(r *http.Request) (api.AdoptedThread, error) {
			number, err := strconv.ParseInt(r.PathValue("number"), 10, 32)
			switch {
			case e.Adopter == nil:
				return api.AdoptedThread{}, errNoAdopter
			case err != nil || number <= 0:
				return api.AdoptedThread{}, web.ErrNotFound
			}
			return e.Adopter.Thread(r.Context(), r.PathValue("owner")+"/"+r.PathValue("repo"), int(number), dryRun)
		}
	}
	web.AddAdminRoute(site, http.MethodGet, path, repository)
	web.AddAdminRoute(site, http.MethodPost, path, repository)
	web.AddAdminRoute(site, http.MethodGet, path+"/{number}", thread(false))
	web.AddAdminRoute(site, http.MethodGet, path+"/{number}/preview", thread(true))
}
