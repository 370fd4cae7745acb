package bot

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/server/connlimit"
)

// Serve is Run with an HTTP server for Handler. When ctx ends it finishes the
// requests and the work in hand, and closes the listener.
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
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	if server.Shutdown(closing) != nil {
		err = errors.Join(err, server.Close())
	}
	if serveErr := <-served; !errors.Is(serveErr, http.ErrServerClosed) {
		err = errors.Join(err, serveErr)
	}
	return err
}
