package fakegithub

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"sync"
	"time"
)

const appID int64 = 4242

// Options configures a Server. The zero value works.
type Options struct {
	// Now is the clock; by default the real one. It must not call the Server.
	Now func() time.Time
	// AppSlug names the App; by default "pleasetest".
	AppSlug string
	// GitDir is an empty directory for bare repositories. Setting it turns on git over HTTP.
	GitDir string
	// TreeLimit is the number of entries at which a recursive tree is cut; by default 100,000.
	TreeLimit int
	// RateLimit is the requests an installation may make in an hour; by default 5000.
	RateLimit int
	// TokenLifetime is how long an installation token lasts; by default an hour.
	TokenLifetime time.Duration
	// TokenDelay is for how long a new installation token is refused.
	TokenDelay time.Duration
	// ThrottleAnonymous answers 429 to every fetch that has no token.
	ThrottleAnonymous bool
}

// Server is one GitHub with one App registered on it.
type Server struct {
	options Options
	url     string
	http    *http.Server
	closing context.Context
	close   context.CancelFunc
	workers sync.WaitGroup

	mu            sync.Mutex
	started       time.Time
	lastID        int64
	bot           *account
	accounts      map[string]*account // by folded login
	teams         map[string]*team    // by folded "org/slug"
	repos         []*Repo
	repoNames     map[string]*Repo // by folded full name, former names included
	installations []*Installation
	tokens        map[string]*token
	lfsOffers     map[string]string // content, by the path that serves it
	signInCodes   map[string]grant
	userTokens    map[string]*account
	pendingApps   map[string]pendingApp // by code
	registration  registration
	hook          hookLog
	deliveries    []Delivery
	requests      []Request
	activities    []Activity
	changed       chan struct{}
	interceptors  []*Interceptor
	beforeMerge   []func()
	counting      Counting // 0 while no secondary limit is enforced
	limited       int
}

// Start starts a Server on a free port of loopback. Close it when done.
func Start(options Options) (*Server, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the GitHub stand-in: %w", err)
	}
	s := &Server{
		options:     options,
		url:         "http://" + listener.Addr().String(),
		lastID:      1000,
		accounts:    map[string]*account{},
		teams:       map[string]*team{},
		repoNames:   map[string]*Repo{},
		tokens:      map[string]*token{},
		lfsOffers:   map[string]string{},
		signInCodes: map[string]grant{},
		userTokens:  map[string]*account{},
		pendingApps: map[string]pendingApp{},
		changed:     make(chan struct{}),
	}
	s.started = s.now()
	s.bot = s.account(s.BotLogin())
	s.closing, s.close = context.WithCancel(context.Background())
	s.http = &http.Server{
		Handler:           s,
		ReadHeaderTimeout: 10 * time.Second,
		BaseContext:       func(net.Listener) context.Context { return s.closing },
	}
	s.workers.Go(func() { _ = s.http.Serve(listener) }) // it only ends through Close
	return s, nil
}

func (o Options) withDefaults() (Options, error) {
	o.AppSlug = cmp.Or(o.AppSlug, "pleasetest")
	o.TreeLimit = cmp.Or(o.TreeLimit, 100_000)
	o.RateLimit = cmp.Or(o.RateLimit, 5000)
	o.TokenLifetime = cmp.Or(o.TokenLifetime, time.Hour)
	if o.Now == nil {
		o.Now = time.Now
	}
	var err error
	if o.GitDir != "" {
		o.GitDir, err = filepath.Abs(o.GitDir)
	}
	return o, err
}

// Close stops serving and delivering, and cancels the requests in flight.
func (s *Server) Close() {
	s.close()
	_ = s.http.Close()
	s.workers.Wait()
}

// URL is the root of the API and of clone URLs, without a final slash.
func (s *Server) URL() string { return s.url }

// AppID is the id that the App's JWTs must be issued by.
func (s *Server) AppID() int64 { return appID }

// BotLogin is the account that the App's writes appear under.
func (s *Server) BotLogin() string { return s.options.AppSlug + "[bot]" }

// WebhookSecret is the key that deliveries are signed with.
func (s *Server) WebhookSecret() string { return "stand-in webhook secret" }

// lock is for "defer s.lock()()".
func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *Server) now() time.Time { return s.options.Now().UTC().Truncate(time.Second) }

// nextID numbers all kinds of object from one sequence, so that an id of the
// wrong kind never matches.
func (s *Server) nextID() int64 {
	s.lastID++
	return s.lastID
}
