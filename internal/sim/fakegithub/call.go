package fakegithub

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

const maxRequestBytes = 10 << 20

// call is one API request, with what its path and credentials refer to.
type call struct {
	server  *Server
	request *http.Request
	params  map[string]string
	query   url.Values
	body    []byte

	token   *token // nil under a JWT
	repo    *Repo
	thread  *Thread
	comment *comment

	header http.Header
	status int
}

func (s *Server) serveRoute(rt route, params map[string]string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
		if err != nil {
			writeError(w, refuse(http.StatusBadRequest, "Cannot read the request: "+err.Error()))
			return
		}
		if rt.pattern == mergePath || rt.pattern == asyncMergePath {
			s.runBeforeMerge()
		}
		c := &call{server: s, request: r, params: params, query: r.URL.Query(), body: body, header: w.Header(), status: http.StatusOK}
		answer, err := c.answer(rt)
		if err != nil {
			writeError(w, err)
			return
		}
		writeJSON(w, c.status, answer)
	}
}

// answer runs a route under the lock, and returns the encoded body.
func (c *call) answer(rt route) ([]byte, error) {
	defer c.server.lock()()
	if err := c.authenticate(rt.access); err != nil {
		return nil, err
	}
	if err := c.checkQuota(); err != nil && c.isGraphQL() {
		return encode(object{"errors": []object{{"type": "RATE_LIMITED", "message": err.Error()}}}), nil
	} else if err != nil {
		return nil, err
	}
	defer c.spendQuota()
	if err := c.checkSecondaryLimits(rt); err != nil {
		return nil, err
	}
	if err := c.resolve(); err != nil {
		return nil, err
	}
	if err := c.authorize(rt.access); err != nil {
		return nil, err
	}
	if err := c.checkLag(rt); err != nil {
		return nil, err
	}
	result, err := rt.handle(c)
	if err != nil || c.status == http.StatusNoContent {
		return nil, err
	}
	body := encode(result)
	if c.request.Method == http.MethodGet {
		tag := fmt.Sprintf(`"%x"`, sha256.Sum256(body))
		c.header.Set("ETag", "W/"+tag)
		if strings.Contains(c.request.Header.Get("If-None-Match"), tag) {
			c.status, body = http.StatusNotModified, nil
		}
	}
	return body, nil
}

// resolve finds the repository, thread and comment that the path names.
func (c *call) resolve() error {
	if err := c.resolveRepo(); err != nil || c.repo == nil {
		return err
	}
	switch {
	case c.params["comment_id"] != "":
		if c.comment = c.repo.comments[c.id("comment_id")]; c.comment == nil {
			return errNotFound
		}
		c.thread = c.comment.thread
	case c.params["issue_number"] != "":
		if c.thread = c.repo.threads[int(c.id("issue_number"))]; c.thread == nil {
			return errNotFound
		}
	case c.params["pull_number"] != "":
		if c.thread = c.repo.threads[int(c.id("pull_number"))]; c.thread == nil || c.thread.pull == nil {
			return errNotFound
		}
	}
	return nil
}

func (c *call) resolveRepo() error {
	name := c.params["owner"] + "/" + c.params["repo"]
	switch {
	case c.params["repository_id"] != "":
		id := c.id("repository_id")
		c.repo = first(c.server.repos, func(r *Repo) bool { return r.id == id })
	case c.params["repo"] != "":
		c.repo = c.server.repoNames[fold(name)]
	default:
		return nil
	}
	if c.repo == nil || c.repo.private && c.token != nil && !c.token.covers(c.repo) {
		return errNotFound
	}
	if c.params["repo"] != "" && !strings.EqualFold(name, c.repo.fullName()) {
		return c.redirectToID()
	}
	return nil
}

func (c *call) redirectToID() error {
	prefix, rest, _ := strings.Cut(c.request.URL.EscapedPath(), "/repos/")
	location := fmt.Sprintf("%s%s/repositories/%d", c.server.url, prefix, c.repo.id)
	if parts := strings.SplitN(rest, "/", 3); len(parts) == 3 {
		location += "/" + parts[2]
	}
	if c.request.URL.RawQuery != "" {
		location += "?" + c.request.URL.RawQuery
	}
	c.header.Set("Location", location)
	return refuse(http.StatusMovedPermanently, "Moved Permanently")
}

// id reads a numeric parameter. Anything else gives 0, which no object has.
func (c *call) id(param string) int64 {
	id, _ := strconv.ParseInt(c.params[param], 10, 64)
	return id
}

// decode reads the request's body, which may be empty.
func (c *call) decode(into any) error {
	if len(bytes.TrimSpace(c.body)) == 0 {
		return nil
	}
	if !json.Valid(c.body) {
		return refuse(http.StatusBadRequest, "Problems parsing JSON")
	}
	if err := json.Unmarshal(c.body, into); err != nil {
		return refuse(http.StatusUnprocessableEntity, "Invalid request.\n\n"+err.Error())
	}
	return nil
}

// withBody hands a route's handler the decoded body.
func withBody[Body any](handle func(*call, Body) (any, error)) handler {
	return func(c *call) (any, error) {
		var body Body
		if err := c.decode(&body); err != nil {
			return nil, err
		}
		return handle(c, body)
	}
}

func encode(payload any) []byte {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(payload); err != nil {
		panic(err) // payloads are plain structs, so this is a bug here
	}
	return buffer.Bytes()
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	if body != nil {
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	}
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that left needs no answer
}

func writeError(w http.ResponseWriter, err error) {
	refusal := asRefusal(err)
	writeJSON(w, refusal.code, encode(refusal))
}
