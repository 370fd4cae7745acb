package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/golang-jwt/jwt/v4"
	"golang.org/x/sync/singleflight"

	"github.com/pleasetest/pleasetest/internal/text/textfile"
)

const (
	// GitHub gives up on a request after 10 s.
	defaultTimeout = 15 * time.Second
	// GitHub allows 100 requests at once.
	maxConnections = 100
	pageCacheBytes = 4 << 20
	treeCacheBytes = 8 << 20
	factCacheBytes = 1 << 20
)

// Options configures an App.
type Options struct {
	// URL is the API root, taken as given: https://HOST/api/v3 for Enterprise
	// Server. The default is https://api.github.com.
	URL        string
	AppID      int64
	PrivateKey []byte // PEM
	// Timeout bounds each request, with its token renewal and redirects. The default is 15 s.
	Timeout time.Duration
	// AwaitTokens has a call wait while GitHub refuses a new token. It is for a program that would not call again.
	AwaitTokens bool
	// Now times rate limits and caches. JWTs and tokens age by the real clock.
	Now func() time.Time
	// OnRequest is called after each HTTP exchange, from many goroutines.
	OnRequest func(RequestInfo)
	// Shared, if set, passes rate limits between the Apps of several servers.
	Shared SharedLimits
	// MayWrite, if set, is asked before each call that would change a repository.
	// Its error ends the call unsent.
	MayWrite func(context.Context, Repository) error
}

// RequestInfo describes one HTTP exchange, for metrics.
type RequestInfo struct {
	InstallationID int64  // 0 for the App's own calls
	Operation      string // one of a small fixed set, such as "add labels"
	Method         string
	Status         int // 0 when no answer came
	Duration       time.Duration
}

// App is a GitHub App. It is safe for concurrent use.
type App struct {
	root        *url.URL
	timeout     time.Duration
	awaitTokens bool
	now         func() time.Time
	realNow     func() time.Time
	onRequest   func(RequestInfo)
	shared      SharedLimits
	mayWrite    func(context.Context, Repository) error
	plain       *http.Client // adds no credentials
	signing     *http.Client // adds the App's JWT
	signer      *signer

	pages *cache[cachedPage]
	trees *cache[tree]
	// largeRepositories holds the ids of those that have a subtree over smallSubtreeBytes.
	largeRepositories sync.Map
	blobs             *cache[[]byte]
	mergeBases        *cache[string]
	cloneTokens       *cache[token]
	minting           singleflight.Group
	teamsSeen         *cache[time.Time]
	milestones        *cache[milestoneList]

	identity   atomic.Pointer[Identity]
	addressing atomic.Int32

	mu       sync.Mutex
	sessions map[int64]*session
}

// New checks the options and makes no request.
func New(options Options) (*App, error) {
	root, err := parseRoot(options.URL)
	if err != nil {
		return nil, err
	}
	if options.AppID <= 0 {
		return nil, errors.New("the App ID must be the positive number shown on the App's settings page")
	}
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: maxConnections,
		MaxConnsPerHost:     maxConnections,
		IdleConnTimeout:     90 * time.Second,
		TLSHandshakeTimeout: 10 * time.Second,
		// Without pings, a dead HTTP/2 connection would swallow every request.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}
	key, err := jwt.ParseRSAPrivateKeyFromPEM(cleanKey(options.PrivateKey))
	if err != nil {
		return nil, fmt.Errorf("the private key must be the RSA .pem file generated on the App's settings page: %w", err)
	}
	signer := &signer{Signer: ghinstallation.NewRSASigner(jwt.SigningMethodRS256, key), now: time.Now}
	signing, err := ghinstallation.NewAppsTransportWithOptions(transport, options.AppID, ghinstallation.WithSigner(signer))
	if err != nil {
		return nil, err
	}
	app := &App{
		root:        root,
		timeout:     cmp.Or(options.Timeout, defaultTimeout),
		awaitTokens: options.AwaitTokens,
		now:         options.Now,
		realNow:     time.Now,
		onRequest:   options.OnRequest,
		shared:      options.Shared,
		mayWrite:    options.MayWrite,
		plain:       &http.Client{Transport: transport, CheckRedirect: noRedirects},
		signing:     &http.Client{Transport: signing, CheckRedirect: noRedirects},
		signer:      signer,
		pages:       newCache[cachedPage](pageCacheBytes),
		trees:       newCache[tree](treeCacheBytes),
		blobs:       newCache[[]byte](pageCacheBytes),
		mergeBases:  newCache[string](factCacheBytes),
		cloneTokens: newCache[token](factCacheBytes),
		teamsSeen:   newCache[time.Time](factCacheBytes),
		milestones:  newCache[milestoneList](factCacheBytes),
		sessions:    make(map[int64]*session),
	}
	if app.now == nil {
		app.now = time.Now
	}
	return app, nil
}

// noRedirects is needed because Go's client would turn a redirected POST into a GET; see session.follow.
func noRedirects(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// Close drops idle connections.
func (a *App) Close() { a.plain.CloseIdleConnections() }

func parseRoot(text string) (*url.URL, error) {
	text = cmp.Or(strings.TrimSpace(text), "https://api.github.com")
	root, err := url.Parse(strings.TrimRight(text, "/") + "/")
	if err != nil || root.Host == "" || (root.Scheme != "https" && root.Scheme != "http") ||
		root.User != nil || root.RawQuery != "" || root.Fragment != "" {
		return nil, errors.New("the GitHub URL must be an API root, such as https://api.github.com or https://HOST/api/v3")
	}
	return root, nil
}

// cleanKey undoes what editors and secret stores do to a PEM file.
func cleanKey(key []byte) (cleaned []byte) {
	for line := range strings.Lines(strings.ReplaceAll(textfile.Normalize(string(key)), `\n`, "\n")) {
		cleaned = fmt.Appendln(cleaned, strings.TrimSpace(line))
	}
	return cleaned
}

// Installation is the App's installation on one account.
type Installation struct {
	ID        int64
	Account   User
	Suspended bool
	CreatedAt time.Time
	// Permissions are what the account has accepted, which can be less than the App asks for now.
	Permissions map[string]string
	Page        string // where the account manages it
}

type wireInstallation struct {
	ID          int64             `json:"id"`
	Account     wireUser          `json:"account"`
	SuspendedAt string            `json:"suspended_at"`
	CreatedAt   time.Time         `json:"created_at"`
	Permissions map[string]string `json:"permissions"`
	HTMLURL     string            `json:"html_url"`
}

// Installations lists where the App is installed.
func (a *App) Installations(ctx context.Context) ([]Installation, error) {
	all, _, err := listAll[wireInstallation](ctx, a.session(asApp), polled("list installations", "app/installations"))
	return convert(all, func(w wireInstallation) Installation {
		return Installation{
			ID: w.ID, Account: w.Account.user(), Suspended: w.SuspendedAt != "", CreatedAt: w.CreatedAt,
			Permissions: w.Permissions, Page: w.HTMLURL,
		}
	}), err
}

// Repositories lists what an installation can reach, with GitHub's clock at the first page.
func (a *App) Repositories(ctx context.Context, installationID int64) ([]Repository, time.Time, error) {
	type page struct {
		// The count makes the first page's ETag change with any later page.
		Total        int              `json:"total_count"`
		Repositories []wireRepository `json:"repositories"`
	}
	var all []Repository
	date, err := eachPage(ctx, a.session(installationID), polled("list repositories", "installation/repositories"),
		func(p page) (int, bool) {
			all = append(all, convert(p.Repositories, wireRepository.repository)...)
			return len(p.Repositories), len(all) == p.Total
		})
	if err != nil {
		return nil, time.Time{}, err
	}
	return all, date, nil
}

// PullRequestByName reads a pull request of any repository that the
// installation can see, and tells which repository the name stands for now.
func (a *App) PullRequestByName(ctx context.Context, installationID int64, fullName string, number int) (Thread, Repository, error) {
	path, err := pathByName(fullName)
	if err != nil {
		return Thread{}, Repository{}, err
	}
	return readPullRequest(ctx, a.session(installationID), path+"/", number)
}

// RepositoryByName reads a repository that is public, or that the installation is on.
func (a *App) RepositoryByName(ctx context.Context, installationID int64, fullName string) (Repository, error) {
	path, err := pathByName(fullName)
	if err != nil {
		return Repository{}, err
	}
	var repo wireRepository
	if _, err := a.session(installationID).do(ctx, polled("read a repository", path), &repo); err != nil {
		return Repository{}, err
	}
	if repo.ID == 0 {
		return Repository{}, errors.New("read a repository: the answer has no id")
	}
	return repo.repository(), nil
}

// Identity is how the App appears on GitHub.
type Identity struct {
	AppID    int64
	Slug     string
	BotLogin string // the author of its comments: "<slug>[bot]"
}

// Identity asks GitHub once and remembers the answer.
func (a *App) Identity(ctx context.Context) (Identity, error) {
	if known := a.identity.Load(); known != nil {
		return *known, nil
	}
	app, err := a.Settings(ctx)
	if err != nil {
		return Identity{}, err
	}
	if app.Slug == "" {
		return Identity{}, errors.New("read the App: the answer has no slug")
	}
	identity := Identity{AppID: app.ID, Slug: app.Slug, BotLogin: app.Slug + "[bot]"}
	a.identity.Store(&identity)
	return identity, nil
}

// IsSelf tells whether an account is this App's.
func (a *App) IsSelf(ctx context.Context, user User) (bool, error) {
	if !user.Bot {
		return false, nil
	}
	identity, err := a.Identity(ctx)
	return err == nil && strings.EqualFold(user.Login, identity.BotLogin), err
}

// IsOwnIssue tells whether a thread is an issue that this App opened.
func (a *App) IsOwnIssue(ctx context.Context, thread Thread) (bool, error) {
	if thread.IsPullRequest {
		return false, nil
	}
	return a.IsSelf(ctx, thread.Author)
}
