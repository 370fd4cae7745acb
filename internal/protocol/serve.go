package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// ReadToken returns the bearer token of a request, or "" if it has none.
func ReadToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// ReadLease returns the lease that a request on an attempt's route names.
func ReadLease(r *http.Request) (Lease, error) {
	attempt, err := parseCount(ParamAttempt, r.PathValue(ParamAttempt))
	if err != nil {
		return Lease{}, err
	}
	epoch, err := parseCount(ParamEpoch, r.URL.Query().Get(ParamEpoch))
	return Lease{Attempt: attempt, Epoch: epoch}, err
}

// ReadLogChunk returns the offset and the bytes of a request on RouteLog.
func ReadLogChunk(r *http.Request) (offset int64, chunk []byte, err error) {
	if offset, err = parseCount(ParamOffset, r.URL.Query().Get(ParamOffset)); err != nil {
		return 0, nil, err
	}
	chunk, err = readAtMost(r.Body, MaxLogChunkBytes)
	return offset, chunk, err
}

// ReadMessage decodes the JSON body of a request.
func ReadMessage[M AccessRequest | Claim | Renew | Result | TicketRequest](r *http.Request) (M, error) {
	return readJSON[M](r.Body, MaxMessageBytes)
}

func readJSON[M any](body io.Reader, limit int) (M, error) {
	var message M
	data, err := readAtMost(body, limit)
	if err != nil {
		return message, err
	}
	if err := json.Unmarshal(data, &message); err != nil {
		return message, fmt.Errorf("%w: %w", ErrBadRequest, err)
	}
	return message, nil
}

// WriteMessage answers 200 with a JSON body. A claim without a job and a finish
// are answered 204 instead.
func WriteMessage[M Access | Answer | Assignment | Renewal | LogState | Demand | Ticket](w http.ResponseWriter, message M) {
	writeJSON(w, http.StatusOK, message)
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	// A runner that has hung up asks again.
	_ = json.NewEncoder(w).Encode(body)
}

func parseCount(name, text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%w: %s must be a whole number, not %.40q", ErrBadRequest, name, text)
	}
	return n, nil
}

func readAtMost(body io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, int64(limit)+1))
	if _, capped := errors.AsType[*http.MaxBytesError](err); capped || len(data) > limit {
		return nil, fmt.Errorf("%w: the limit for this body is %d bytes", ErrTooLarge, limit)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the body: %w", err)
	}
	return data, nil
}
