// Package demo plays a pull request through the real server and real runners,
// against the stand-in for GitHub, and tells what happens in a terminal. Then it
// leaves another one to a visitor's browser.
//
// world.go starts the parts, story.go is the script, player.go acts it out, and
// narrator.go prints what it sees. playground.go sets up what a visitor can do.
// project/ is the repository under test, unless project.go brings the user's own.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os/exec"
	"strings"
	"time"

	"go.uber.org/zap"
)

// Options configure the demo.
type Options struct {
	// Listen is the server's address, which must be on loopback.
	Listen string
	// Once ends the demo with the story, where it would otherwise keep serving.
	Once bool
	// Project, if set, replaces the story and its repository.
	Project *Project
	// Play skips the story.
	Play bool
	// Pause is the time that a reader gets after each step.
	Pause time.Duration
	Out   io.Writer
	// Colour allows terminal escapes in Out.
	Colour bool
	// Logger gets the logs of the server and the runners.
	Logger *zap.Logger
}

// Run plays the story, and then serves the playground until ctx ends. It fails unless the pull
// request ends fully signed. All its files are gone when it returns.
func Run(ctx context.Context, options Options) (err error) {
	if _, err := exec.LookPath("git"); err != nil {
		return errors.New("the demo needs git, which is not on the PATH")
	}
	listener, err := listenOnLoopback(options.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	w := &world{log: options.Logger}
	if options.Project != nil {
		w.own = &ownProject{Project: *options.Project}
	}
	defer func() { err = errors.Join(err, w.close()) }()

	if err = w.start(ctx, listener); err == nil {
		err = perform(ctx, w, options)
	}
	switch {
	case err != nil && ctx.Err() != nil && options.Once:
		return errors.New("interrupted before the end of the story")
	case ctx.Err() != nil:
		return nil
	case err != nil || options.Once:
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case err := <-w.failed:
		return err
	}
}

func perform(ctx context.Context, w *world, options Options) error {
	p := newPlayer(w, &terminal{out: options.Out, colour: options.Colour}, options.Pause)
	if w.own != nil {
		return host(ctx, w, p.narrator)
	}
	var err error
	if options.Play {
		err = p.skipStory(ctx)
	} else {
		err = p.play(ctx, story())
	}
	if err != nil || options.Once {
		return err
	}
	url, err := w.openForVisitors()
	if err == nil {
		p.narrator.invite(url)
	}
	return err
}

// listenOnLoopback keeps the demo to this machine, because its webhook secret is public.
func listenOnLoopback(address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if ip, ipErr := netip.ParseAddr(host); err != nil || ipErr != nil || !ip.IsLoopback() {
		return nil, fmt.Errorf("the demo listens on loopback only: give an address such as 127.0.0.1:8080, not %q", address)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return listener, nil
}
