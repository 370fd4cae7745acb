// Package web serves the JSON API.
package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/queue"
	"github.com/pleasetest/pleasetest/internal/store"
)

const maxRequestBytes = 64 << 10

// Options configure the handler.
type Options struct {
	Store  *store.Store
	Queue  *queue.Queue
	Config func() *config.Config
	Logger *zap.Logger
	// Operator, if set, is the admin behind every request. It is for a command
	// that has the database itself, and never for a handler on the network.
	Operator string
}

type server struct {
	Options
	mux *http.ServeMux
}

// New returns the handler.
func New(options Options) http.Handler {
	options.Logger = cmp.Or(options.Logger, zap.NewNop())
	s := &server{Options: options, mux: http.NewServeMux()}
	s.addFleetRoutes()
	s.addIBRoutes()
	s.mux.HandleFunc(api.Prefix, func(w http.ResponseWriter, r *http.Request) {
		s.writeError(w, r, api.Errorf(http.StatusNotFound, "there is no such route"))
	})
	return s.mux
}

// adminCall is a request that bears an admin's token.
type adminCall struct {
	*http.Request
	admin string
}

// adminRoute adds a route below api.Prefix that only admins may call.
func adminRoute[T any](s *server, method, path string, serve func(adminCall) (T, error)) {
	s.mux.HandleFunc(method+" "+api.Prefix+path, func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
		admin, err := s.authenticate(r)
		var answer T
		if err == nil {
			answer, err = serve(adminCall{r, admin})
		}
		if err != nil {
			s.writeError(w, r, err)
			return
		}
		if method != http.MethodGet {
			s.Logger.Info("an admin made a change", zap.String("admin", admin), zap.String("method", method), zap.String("path", r.URL.Path))
		}
		writeJSON(w, http.StatusOK, answer)
	})
}

func (s *server) authenticate(r *http.Request) (string, error) {
	if s.Operator != "" {
		return s.Operator, nil
	}
	admin, err := s.Queue.AuthenticateAdmin(r)
	if errors.Is(err, protocol.ErrUnauthorized) {
		return "", api.Errorf(http.StatusUnauthorized, "this needs an admin's token; `pleasetest token create NAME --admin` makes one")
	}
	return admin, err
}

func readJSON[T any](r *http.Request) (request T, err error) {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil {
		return request, api.Errorf(http.StatusBadRequest, "the body must be a JSON object of at most %d bytes: %v", maxRequestBytes, err)
	}
	return request, nil
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	// Nobody is left to tell if this fails.
	_ = json.NewEncoder(w).Encode(body)
}

func (s *server) writeError(w http.ResponseWriter, r *http.Request, err error) {
	refusal, expected := errors.AsType[*api.Error](err)
	if !expected {
		s.Logger.Error("cannot answer a request", zap.String("route", r.Pattern), zap.Error(err))
		refusal = &api.Error{Status: http.StatusInternalServerError, Message: "the server failed; its log says why"}
		if s.Operator != "" {
			refusal.Message = err.Error()
		}
	}
	writeJSON(w, refusal.Status, refusal)
}
