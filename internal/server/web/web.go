// Package web serves the pages and the JSON API. Each resource is loaded by one
// function for both, through a Call, which checks what the viewer may see.
package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const maxRequestBytes = 64 << 10

// Options configure the handler.
type Options struct {
	Store  *store.Store
	Queue  *queue.Queue
	Config func() *config.Config
	Gate   gate.Gate
	Logger *zap.Logger
	// PublicURL is where people reach the server. Its path starts every link.
	PublicURL string
	// SignIn, if set, lets people sign in. GitHub is then asked what they may read.
	SignIn *forge.SignIn
	GitHub *forge.App
	// Operator, if set, is the admin behind every request. It is for a command
	// that has the database itself, and never for a handler on the network.
	Operator string
	// ResolveRef asks GitHub for the code of an admin's run. Without it none can be started.
	ResolveRef func(ctx context.Context, repository, ref, branch string) (plan.Source, error)
	// Extension may be nil.
	Extension Extension
}

type server struct {
	Options
	mux *http.ServeMux
	// patterns are those of every route, so that a test can visit them all.
	patterns  []string
	root      string
	errorPage *template.Template
	readers   readers
	waits     waitCache
}

// New returns the handler.
func New(options Options) http.Handler {
	options.Logger = cmp.Or(options.Logger, zap.NewNop())
	options.Extension = cmp.Or[Extension](options.Extension, noExtension{})
	s := &server{Options: options, mux: http.NewServeMux(), readers: readers{byID: map[int64]*reader{}}}
	if public, err := url.Parse(options.PublicURL); err == nil {
		s.root = strings.TrimRight(public.EscapedPath(), "/")
	}
	s.errorPage = s.parsePage("error.html")
	s.handle("GET /assets/{name}", s.serveAsset)
	s.addSignInRoutes()
	s.addResources()
	s.addJobFileRoutes()
	s.addAdminRoutes()
	s.Extension.AddRoutes(Site{s})
	s.handle(api.Prefix, func(w http.ResponseWriter, r *http.Request) {
		s.writeError(w, r, api.Errorf(http.StatusNotFound, "there is no such route"))
	})
	s.handle("/", func(w http.ResponseWriter, r *http.Request) {
		who, _ := s.identify(r) // the answer is the same for anyone
		s.writeErrorPage(w, r, who, ErrNotFound)
	})
	return s
}

func (s *server) handle(pattern string, handler http.HandlerFunc) {
	s.patterns = append(s.patterns, pattern)
	s.mux.HandleFunc(pattern, handler)
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	s.mux.ServeHTTP(w, r)
}

// Patterns returns those of every route of a handler that New made, so that a test can visit them all.
func Patterns(handler http.Handler) []string { return handler.(*server).patterns }

// adminCall is a request that bears an admin's token.
type adminCall struct {
	*http.Request
	admin string
}

// adminRoute adds a route below api.Prefix that only admins may call.
func adminRoute[T any](s *server, method, path string, serve func(adminCall) (T, error)) {
	jsonRoute(s, method, path, func(w http.ResponseWriter, r *http.Request) (answer T, err error) {
		r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
		admin, err := s.authenticate(r)
		if err == nil {
			answer, err = serve(adminCall{r, admin})
		}
		if err == nil && method != http.MethodGet {
			s.Logger.Info("an admin made a change", zap.String("admin", admin), zap.String("method", method), zap.String("path", r.URL.Path))
		}
		return answer, err
	})
}

// withBody reads the request's JSON body for serve.
func withBody[Body, T any](serve func(adminCall, Body) (T, error)) func(adminCall) (T, error) {
	return func(c adminCall) (none T, _ error) {
		body, err := readJSON[Body](c.Request)
		if err != nil {
			return none, err
		}
		return serve(c, body)
	}
}

func (s *server) authenticate(r *http.Request) (string, error) {
	if s.Operator != "" {
		return s.Operator, nil
	}
	admin, err := s.Queue.AuthenticateAdmin(r)
	return admin, TokenError(err, "admin")
}

// TokenError turns the queue's refusal of a token into the answer for whoever sent it. The role is admin or uploader.
func TokenError(err error, role string) error {
	switch {
	case errors.Is(err, queue.ErrUnconfirmed):
		return api.Errorf(http.StatusUnauthorized, "%s", err)
	case errors.Is(err, protocol.ErrUnauthorized):
		return api.Errorf(http.StatusUnauthorized, "this needs an %s's token; `pleasetest token create NAME --%[1]s` makes one", role)
	}
	return err
}

func readJSON[T any](r *http.Request) (request T, err error) {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil {
		return request, api.Errorf(http.StatusBadRequest, "the body must be a JSON object of at most %d bytes: %v", maxRequestBytes, err)
	}
	return request, nil
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	// This fails only if the client has gone.
	_ = json.NewEncoder(w).Encode(body)
}

// jsonRoute adds a route below api.Prefix that answers with what serve returns.
func jsonRoute[T any](s *server, method, path string, serve func(http.ResponseWriter, *http.Request) (T, error)) {
	s.handle(method+" "+api.Prefix+path, func(w http.ResponseWriter, r *http.Request) {
		if answer, err := serve(w, r); err != nil {
			s.writeError(w, r, err)
		} else {
			writeJSON(w, http.StatusOK, answer)
		}
	})
}

func (s *server) writeError(w http.ResponseWriter, r *http.Request, err error) {
	refusal := s.refusalFor(r, err)
	writeJSON(w, refusal.Status, refusal)
}

// refusalFor logs an unexpected error, whose text could name anything, and does not show it.
func (s *server) refusalFor(r *http.Request, err error) *api.Error {
	if readOnly, ok := errors.AsType[*gate.Error](err); ok {
		return &api.Error{Status: http.StatusConflict, Message: readOnly.Error()}
	}
	refusal, expected := errors.AsType[*api.Error](err)
	if !expected {
		s.Logger.Error("cannot answer a request", zap.String("route", r.Pattern), zap.Error(err))
		refusal = &api.Error{Status: http.StatusInternalServerError, Message: "the server failed; its log says why"}
		if s.Operator != "" {
			refusal.Message = err.Error()
		}
	}
	return refusal
}
