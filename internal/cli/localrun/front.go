package localrun

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"

	"github.com/pleasetest/pleasetest/internal/protocol"
)

// handler is the queue's, unless a job is to be changed on its way to the runner.
func (t *execution) handler() http.Handler {
	queue := t.queue.Handler()
	if t.repetition == nil && t.Shell == nil {
		return queue
	}
	routes := http.NewServeMux()
	routes.Handle("/", queue)
	routes.HandleFunc(protocol.RouteClaim, func(w http.ResponseWriter, r *http.Request) {
		if err := t.serveClaim(w, r, queue); err != nil {
			protocol.WriteError(w, err)
		}
	})
	if t.repetition != nil {
		routes.HandleFunc(protocol.RouteInput, func(w http.ResponseWriter, r *http.Request) {
			if protocol.ReadToken(r) != t.token {
				protocol.WriteError(w, protocol.ErrUnauthorized)
				return
			}
			t.repetition.serveInput(w, r)
		})
	}
	return routes
}

func (t *execution) serveClaim(w http.ResponseWriter, r *http.Request, queue http.Handler) error {
	claim, err := protocol.ReadMessage[protocol.Claim](r)
	if err != nil {
		return err
	}
	// What is prepared ahead would be the job before its change.
	claim.Prepares = 0
	body, err := json.Marshal(claim)
	if err != nil {
		return err
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	answer := httptest.NewRecorder()
	if queue.ServeHTTP(answer, r); answer.Code != http.StatusOK {
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w) // a runner that left needs no answer
		return nil
	}
	var assignment protocol.Assignment
	if err := json.Unmarshal(answer.Body.Bytes(), &assignment); err != nil {
		return err
	}
	isShell := assignment.Stage == t.shellStage
	if t.repetition != nil {
		t.repetition.replace(&assignment)
	}
	if isShell {
		if err := t.replaceByShell(&assignment); err != nil {
			return err
		}
	}
	protocol.WriteMessage(w, assignment)
	return nil
}
