package fakegithub

import (
	"cmp"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
)

// Interceptor stands between a client and the stand-in. It may answer by itself,
// wait, or call next, which makes the request take effect; with a recorder as
// the writer, the client does not learn that it did. It runs without the lock,
// so it may block and may play people's acts. A stall should end with r's context.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Intercept puts an interceptor in front of every request, until remove is
// called. The one added first sees a request first.
func (s *Server) Intercept(interceptor Interceptor) (remove func()) {
	defer s.lock()()
	s.interceptors = append(s.interceptors, &interceptor)
	return func() {
		defer s.lock()()
		s.interceptors = without(s.interceptors, &interceptor)
	}
}

// Fault is a failed answer.
type Fault struct {
	Status  int // by default 502
	Header  http.Header
	Message string
	// AfterEffect lets the request take effect all the same.
	AfterEffect bool
}

// FailNext answers with a fault the next request that has this method and whose path has this ending.
func (s *Server) FailNext(method, pathSuffix string, fault Fault) {
	var spent atomic.Bool
	s.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != method || !strings.HasSuffix(r.URL.Path, pathSuffix) || spent.Swap(true) {
			next.ServeHTTP(w, r)
			return
		}
		if fault.AfterEffect {
			next.ServeHTTP(httptest.NewRecorder(), r)
		}
		maps.Copy(w.Header(), fault.Header)
		status := cmp.Or(fault.Status, http.StatusBadGateway)
		writeError(w, refuse(status, cmp.Or(fault.Message, http.StatusText(status))))
	})
}

// BeforeNextMerge runs act once, just before the App's next merge call is
// handled. It may play people's acts, such as a push that races the merge.
func (s *Server) BeforeNextMerge(act func()) {
	defer s.lock()()
	s.beforeMerge = append(s.beforeMerge, act)
}

func (s *Server) runBeforeMerge() {
	s.mu.Lock()
	acts := s.beforeMerge
	s.beforeMerge = nil
	s.mu.Unlock()
	for _, act := range acts {
		act()
	}
}

// ServeHTTP serves the API and git, through the interceptors.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	pattern, handler := s.find(r)
	s.mu.Lock()
	for _, interceptor := range slices.Backward(s.interceptors) {
		next := handler
		handler = func(w http.ResponseWriter, r *http.Request) { (*interceptor)(w, r, next) }
	}
	w.Header().Set("Date", s.now().Format(http.TimeFormat))
	s.mu.Unlock()

	logged := &loggingWriter{ResponseWriter: w, server: s, request: Request{Method: r.Method, Path: r.URL.EscapedPath(), Route: pattern, Write: IsWrite(r)}}
	defer logged.log(0)
	handler.ServeHTTP(logged, r)
}

// loggingWriter logs a request before the client can see any of its answer.
type loggingWriter struct {
	http.ResponseWriter
	server  *Server
	request Request
	done    bool
}

func (w *loggingWriter) log(status int) {
	if w.done {
		return
	}
	w.done, w.request.Status = true, status
	defer w.server.lock()()
	w.server.requests = append(w.server.requests, w.request)
}

func (w *loggingWriter) WriteHeader(status int) {
	w.log(status)
	w.ResponseWriter.WriteHeader(status)
}

func (w *loggingWriter) Write(data []byte) (int, error) {
	w.log(http.StatusOK)
	return w.ResponseWriter.Write(data)
}

// Unwrap lets interceptors flush or hijack through http.ResponseController.
func (w *loggingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
