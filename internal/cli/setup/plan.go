package setup

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cmsbot"
	"github.com/pleasetest/pleasetest/internal/cmsbot/shadow"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/text/weburl"
)

const (
	defaultPoll = 15 * time.Second
	// maxName is GitHub's limit on an App's name.
	maxName = 34
)

var accountName = regexp.MustCompile(`^\w[\w-]{0,38}$`)

// Plan is the App to register.
type Plan struct {
	Config     *config.Config
	ConfigFile string
	GitHubURL  string
	// PublicURL may be empty, or one that GitHub cannot reach. The server then polls.
	PublicURL string
	// Poll replaces webhooks. Webhooks insists on them, at an address that looks private.
	Poll     time.Duration
	Webhooks bool
	// Org owns the App. Without it, the page asks.
	Org, Name string
	// Outsiders must be able to sign in.
	Outsiders bool
}

// Complete checks the plan and fills in its defaults.
func (p *Plan) Complete() error {
	p.PublicURL, p.Org = strings.TrimRight(strings.TrimSpace(p.PublicURL), "/"), strings.TrimPrefix(strings.TrimSpace(p.Org), "@")
	name := "pleasetest-" + p.Accounts()[0]
	p.Name = cmp.Or(p.Name, name[:min(len(name), maxName)])
	u, isPlain := weburl.Plain(p.PublicURL)
	switch {
	case p.PublicURL != "" && !isPlain:
		return errors.New("--public-url must look like https://ci.example.org")
	case p.Org != "" && !accountName.MatchString(p.Org):
		return fmt.Errorf("--org %.60q is not the name of an organisation", p.Org)
	case len(p.Name) > maxName:
		return fmt.Errorf("--name is longer than the %d characters that GitHub allows", maxName)
	case p.Webhooks && (p.PublicURL == "" || p.Poll != 0):
		return errors.New("--webhooks needs --public-url, and no --poll")
	case p.Poll != 0 && p.Poll < 100*time.Millisecond:
		return fmt.Errorf("--poll %s is too often; 15s suits GitHub", p.Poll)
	case p.Poll == 0 && !p.Webhooks && (!isPlain || looksPrivate(u.Hostname())):
		p.Poll = defaultPoll
	}
	return nil
}

func looksPrivate(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return !address.IsGlobalUnicast() || address.IsPrivate()
	}
	dot := strings.LastIndexByte(host, '.')
	return dot < 0 || slices.Contains([]string{".localhost", ".local", ".internal", ".lan"}, strings.ToLower(host[dot:]))
}

// Accounts own the configured repositories.
func (p *Plan) Accounts() (accounts []string) {
	for _, r := range p.Config.Repositories {
		if account, _, _ := strings.Cut(strings.ToLower(r.Name), "/"); !slices.Contains(accounts, account) {
			accounts = append(accounts, account)
		}
	}
	return accounts
}

// Public tells whether accounts other than its owner's must be able to install the App, or to sign in through it.
func (p *Plan) Public() bool {
	accounts := p.Accounts()
	return p.Outsiders || len(accounts) > 1 || p.Org != "" && !strings.EqualFold(p.Org, accounts[0])
}

// WebhookURL is where a server at publicURL takes deliveries.
func WebhookURL(publicURL string) string { return strings.TrimRight(publicURL, "/") + "/webhook" }

// OnlyReads tells whether the App is for shadowing cms-bot, and so gets no right to write.
func (p *Plan) OnlyReads() bool { return shadow.Covers(p.Config.Repositories) }

// Permissions are those that the App asks for.
func (p *Plan) Permissions() []forge.Need {
	needs := cmsbot.NeededPermissions(p.Config, p.Config.Repositories)
	if p.OnlyReads() {
		return shadow.Permissions(needs...)
	}
	// Before there is an App, nothing can tell whether a branch has a merge queue.
	return append(needs, forge.MergeQueuePermission)
}

func (p *Plan) events() []forge.Need {
	if p.Poll != 0 {
		return nil
	}
	if p.OnlyReads() {
		return cmsbot.NeededEvents(p.Config)
	}
	return append(cmsbot.NeededEvents(p.Config), forge.MergeQueueEvent)
}

func (p *Plan) manifest(github *forge.Registry, redirectURL string) forge.Manifest {
	manifest := forge.Manifest{
		Name: p.Name, URL: cmp.Or(p.PublicURL, github.SiteURL(p.Config.Repositories[0].Name)), RedirectURL: redirectURL,
		Description: "Tests pull requests and collects their signatures.", Public: p.Public(), Permissions: map[string]string{},
	}
	for _, need := range p.Permissions() {
		manifest.Permissions[need.Name] = need.Level
	}
	manifest.Events = lists.Map(p.events(), func(need forge.Need) string { return need.Name })
	if p.Poll == 0 {
		manifest.Hook = &forge.Hook{URL: WebhookURL(p.PublicURL)}
	}
	if p.PublicURL != "" {
		manifest.CallbackURLs = []string{p.PublicURL + "/signin/callback"}
	}
	return manifest
}
