package api

import (
	"io"
	"net/http"
	"sync"
)

// NewLocalClient returns a client whose requests go straight to a handler.
func NewLocalClient(handler http.Handler) *Client {
	return NewClient("http://local", "", localTransport{handler})
}

type localTransport struct{ handler http.Handler }

// RoundTrip streams the answer, since a log can be larger than memory.
func (t localTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	body, pipe := io.Pipe()
	w := &pipedResponse{pipe: pipe, header: http.Header{}, started: make(chan *http.Response, 1)}
	go func() {
		t.handler.ServeHTTP(w, r)
		w.WriteHeader(http.StatusOK)
		pipe.Close()
	}()
	response := <-w.started
	response.Body = body
	return response, nil
}

type pipedResponse struct {
	pipe    *io.PipeWriter
	header  http.Header
	once    sync.Once
	started chan *http.Response
}

func (w *pipedResponse) Header() http.Header { return w.header }

func (w *pipedResponse) WriteHeader(status int) {
	w.once.Do(func() {
		w.started <- &http.Response{StatusCode: status, Status: http.StatusText(status), Header: w.header.Clone()}
	})
}

func (w *pipedResponse) Write(data []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.pipe.Write(data)
}
