// Package pages adds to the server's site what leaving cms-bot needs: the shadow report, the
// routes for adoption and for Jenkins's uploads, and the parts of other pages that name cms-bot.
package pages

import (
	"embed"
	"io/fs"
	"net/http"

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
