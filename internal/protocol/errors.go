package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// The refusals. Sending the same request again will never help; after any other
// error it may.
var (
	ErrUnauthorized = errors.New("token refused")
	ErrLeaseLost    = errors.New("lease lost")
	ErrBadRequest   = errors.New("bad request")
	ErrTooLarge     = errors.New("too large")
)

// ErrUnavailable is any other answer that is not a success.
var ErrUnavailable = errors.New("server unavailable")

// Permanent reports whether err means "never" rather than "later".
func Permanent(err error) bool {
	_, ok := refusalOf(err)
	return ok
}

type refusal struct {
	kind   error
	status int
	code   string
}

var refusals = []refusal{
	{ErrUnauthorized, http.StatusUnauthorized, "unauthorized"},
	{ErrLeaseLost, http.StatusConflict, "lease_lost"},
	{ErrBadRequest, http.StatusBadRequest, "bad_request"},
	{ErrTooLarge, http.StatusRequestEntityTooLarge, "too_large"},
}

func refusalOf(err error) (refusal, bool) {
	return lists.Find(refusals, func(r refusal) bool { return errors.Is(err, r.kind) })
}

type errorBody struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// WriteError answers with the refusal that err wraps. Any other error becomes a
// 503 without its text, which is the server's own business.
func WriteError(w http.ResponseWriter, err error) {
	status, body := http.StatusServiceUnavailable, errorBody{Code: "unavailable", Message: "try again later"}
	if r, ok := refusalOf(err); ok {
		status, body = r.status, errorBody{Code: r.code, Message: err.Error()}
	}
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	writeJSON(w, status, body)
}

// refusedError carries the server's own words, which already name the kind.
type refusedError struct {
	kind    error
	message string
}

func (e *refusedError) Error() string { return e.message }
func (e *refusedError) Unwrap() error { return e.kind }

// decodeError goes by the code in the body, so that what a proxy answers while
// the server restarts cannot end a job. Only a proxy's own limits are believed.
func decodeError(status int, data []byte) error {
	var body errorBody
	if json.Unmarshal(data, &body) == nil {
		for _, r := range refusals {
			if r.code == body.Code {
				return &refusedError{kind: r.kind, message: body.Message}
			}
		}
	}
	kind, hint := ErrUnavailable, ""
	switch {
	case status == http.StatusUnauthorized:
		kind = ErrUnauthorized
	case status == http.StatusRequestEntityTooLarge:
		kind = ErrTooLarge
	case status == http.StatusNotFound || status/100 == 3:
		hint = "; is this the address of a pleasetest server?"
	}
	return fmt.Errorf("%w: HTTP %d %s%s", kind, status, http.StatusText(status), hint)
}
