// Package pages adds to the server's site what leaving cms-bot needs: the shadow report, the
// routes for adoption and for Jenkins's uploads, and the parts of other pages that name cms-bot.
package pages

import (
	"context"
	"embed"
	"io/fs"
	"net/http"
	"strconv"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cmsbot/shadow"
	"github.com/pleasetest/pleasetest/internal/server/web"
)

//go:embed templates assets
var files embed.FS

// Extension is a web.Extension.
type Extension struct {
	// Adopter reads GitHub, so a command that only has the database leaves it out.
	Adopter Adopter
}

// Files implements web.Extension.
func (Extension) Files() fs.FS { return files }

// AddRoutes implements web.Extension.
func (e Extension) AddRoutes(site web.Site) {
	e.addAdoptionRoutes(site)
	web.AddRoute(site, http.MethodPost, "uploads", uploads{site.Options(), make(chan struct{}, uploadsAtOnce)}.serve)
	web.AddResource(site, "shadow", "/shadow", "shadow.html", reportShadow)
}

// frame is what every page says of the read-only repositories that the viewer sees.
type frame struct {
	AnyReadOnly bool
	// Unadopted names those that only wait for `pleasetest adopt`.
	Unadopted []string
}

// Frame implements web.Extension.
func (Extension) Frame(c web.Call) (any, error) {
	repos, err := c.ServedWhere(isReadOnly)
	f := frame{AnyReadOnly: len(repos) > 0}
	for _, repo := range repos {
		if whyReadOnly(repo) == shadow.Unadopted {
			f.Unadopted = append(f.Unadopted, repo.Name)
		}
	}
	return f, err
}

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
