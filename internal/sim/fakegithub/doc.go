// Package fakegithub is a stateful stand-in for GitHub, served over real HTTP on
// loopback. An App talks to it as to GitHub, at the root or under /api/v3. Tests,
// the replay and the demo play the people through Go calls:
//
//	gh, err := fakegithub.Start(fakegithub.Options{Now: clock.Now})
//	defer gh.Close()
//	repo, err := gh.CreateRepo("acme/widgets", fakegithub.RepoOptions{})
//	gh.Install("acme", fakegithub.InstallOptions{})
//	// Start the App with gh.URL(), gh.AppID(), gh.WebhookSecret() and AppKeyPEM().
//
//	pull, err := repo.OpenPull(fakegithub.NewPull{Author: "contributor", Title: "Fix it",
//		Change: fakegithub.Change{Files: map[string]string{"src/a.cc": "int a;\n"}}})
//	id, err := pull.Comment("core-signer", "please test")
//	for _, delivery := range gh.TakeDeliveries() {
//		request, err := delivery.Request(ctx, webhookURL) // or drop, double or delay it
//	}
//	labels := pull.View().Labels
//
// People are named by login and exist from their first mention. Their acts are
// not checked against their rights. The App's requests are: it needs a valid JWT
// or installation token on every route, and gets GitHub's paging, caps and errors.
// Repositories that no installation covers send no webhooks.
//
// [Server.DeliverTo] sends webhooks by itself, in order. [Server.Requests],
// [Server.UnknownRoutes], [Server.Activities] and [Server.Changed] tell what
// happened. [Server.Intercept], [Server.FailNext] and [Server.BeforeNextMerge]
// inject faults and races. With [Options.GitDir], real git can fetch from
// a repository's clone_url, with its tags and what [Repo.PutLFS] has stored.
//
// Timestamps, the Date header and rate limits follow [Options.Now]. JWTs and
// tokens expire by the real clock, since that is the one client libraries use.
//
// Everything is safe for concurrent use. One lock guards all state: exported
// methods and the API's dispatcher take it, and unexported ones expect it held.
// To add a route, add a line to the table in routes.go; a webhook, to that in surface.go.
// TestContract in forge then fails until it is checked against GitHub's description.
package fakegithub
