package doctor

import "context"

// checkSignIn warns of a private App. GitHub turns outsiders away on its own site, so the server never hears of them.
func (e *checker) checkSignIn(ctx context.Context, report reporter) {
	if e.ClientID == "" {
		return
	}
	insiders := e.settings.Owner.Login
	if e.settings.Owner.Type == "Organization" {
		insiders = "members of " + insiders
	}
	effect := "only " + insiders + " can sign in; anyone else, even an outside collaborator, gets 404 from GitHub"
	switch public, err := e.App.IsPublic(ctx, e.settings.Slug); {
	case err != nil:
		report(Skipped, "GitHub does not say whether the App is private ("+err.Error()+"). If it is, "+effect, "")
	case public:
		report(OK, "the App is public, so anyone can sign in", "")
	default:
		report(Warning, "the App is private, so "+effect,
			"if others need the pages of a private repository, make it public at "+e.settings.Page+"/advanced; it still serves only the configured repositories")
	}
}
