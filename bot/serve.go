package bot

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/cmsbot/pages"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/connlimit"
	"github.com/pleasetest/pleasetest/internal/server/investigate"
	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/internal/server/metrics"
	"github.com/pleasetest/pleasetest/internal/server/web"
)

// Serve is Run with an HTTP server for Handler. When ctx ends it finishes the
// requests and the work that has begun, and closes the listener.
func (b *Bot) Serve(ctx context.Context, listener net.Listener) error {
	// No read or write limit covers whole requests: runners' polls and live logs are long.
	server := &http.Server{
		Handler: b.Handler(), ErrorLog: zap.NewStdLog(b.log),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	served := make(chan error, 1)
	go func() {
		served <- connlimit.Serve(server, listener)
		stop()
	}()
	// Deliveries are accepted until the workers have stopped, and wait for the next start.
	err := b.Run(ctx)
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), lane.StopGrace)
	defer cancel()
	if server.Shutdown(closing) != nil {
		err = errors.Join(err, server.Close())
	}
	if serveErr := <-served; !errors.Is(serveErr, http.ErrServerClosed) {
		err = errors.Join(err, serveErr)
	}
	return err
}

// Handler serves webhooks, runners, health checks and metrics.
func (b *Bot) Handler() http.Handler { return b.handler }

func (b *Bot) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /webhook", b.webhook)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", b.serveReady)
	collectors := append(b.queue.Collectors(), metrics.Backlog(b.store, b.github, b.config.Load, b.now), b.builds.Collector(), b.adopter.Collector(),
		investigate.Collector(b.store, b.queue))
	mux.Handle("GET /metrics", b.metrics.Handler(collectors...))
	mux.Handle(protocol.Prefix, b.queue.Handler())
	mux.Handle("/", b.site())
	return mux
}

func (b *Bot) site() http.Handler {
	o := b.options
	site := web.Options{
		PublicURL: o.PublicURL, Store: b.store, Gate: writeGate, Queue: b.queue, Config: b.config.Load, ResolveRef: b.repos.ResolveRef, Logger: b.log,
		Extension: pages.Extension{Adopter: b.adopter},
	}
	if o.ClientID != "" {
		site.GitHub, site.SignIn = b.github, b.github.SignIn(o.ClientID, string(o.ClientSecret), o.PublicURL+web.CallbackPath)
	}
	return web.New(site)
}

// serveReady does not ask GitHub: deliveries must be accepted while it is down.
func (b *Bot) serveReady(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
	defer cancel()
	if b.lanes.Stopping() {
		http.Error(w, "shutting down", http.StatusServiceUnavailable)
		return
	}
	if err := b.store.Ping(ctx); err != nil {
		b.log.Warn("not ready", zap.Error(err))
		http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
