package fakegithub

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

const widgets = "/repos/acme/widgets"

// world is a stand-in with the App installed on acme, and pull request 100 open in acme/widgets.
type world struct {
	*Server
	t       testing.TB
	repo    *Repo
	app     *Installation
	pull    *Thread
	token   string
	elapsed atomic.Int64
}

func newWorld(t testing.TB, options Options) *world {
	w := &world{t: t}
	options.Now = func() time.Time {
		return time.Date(2020, 1, 1, 12, 0, 0, 5e8, time.UTC).Add(time.Duration(w.elapsed.Load()))
	}
	w.Server = must.Get(Start(options))
	t.Cleanup(w.Close)
	w.repo = must.Get(w.CreateRepo("acme/widgets", RepoOptions{Files: map[string]string{"README": "widgets\n", "src/a.cc": "1\n2\n3\n4\n5\n"}}))
	w.app = w.Install("acme", InstallOptions{})
	w.token = w.issue(&token{installation: w.app, permissions: w.app.permissions})
	w.pull = must.Get(w.repo.OpenPull(NewPull{Number: 100, Author: "contributor", Title: "Add b", Fork: true, Change: write("src/b.cc", "b\n")}))
	w.TakeDeliveries()
	return w
}

func (w *world) wait(d time.Duration) { w.elapsed.Add(int64(d)) }

func write(path, content string) Change { return Change{Files: map[string]string{path: content}} }

func ok(err error) {
	if err != nil {
		panic(err)
	}
}

// document is JSON as a client sees it, read without the payload structs.
type document struct {
	t      testing.TB
	value  any
	header http.Header
}

func parse(t testing.TB, body []byte) document {
	d := document{t: t}
	if len(body) > 0 {
		ok(json.Unmarshal(body, &d.value))
	}
	return d
}

// at follows a dotted path, where "#" is a list's length. It gives "absent" for a missing key.
func (d document) at(path string) string {
	value := d.value
	for step := range strings.SplitSeq(path, ".") {
		found := false
		switch v := value.(type) {
		case map[string]any:
			value, found = v[step]
		case []any:
			if step == "#" {
				return strconv.Itoa(len(v))
			}
			if i := must.Get(strconv.Atoi(step)); i < len(v) {
				value, found = v[i], true
			}
		}
		if !found {
			return "absent"
		}
	}
	if text, isText := value.(string); isText {
		return text
	}
	return string(must.Get(json.Marshal(value)))
}

// has checks facts of the form "path=value".
func (d document) has(facts ...string) document {
	d.t.Helper()
	for _, fact := range facts {
		path, want, _ := strings.Cut(fact, "=")
		if got := d.at(path); got != want {
			d.t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
	return d
}

// ask sends "METHOD path [body]" with w.token, and checks the status.
func (w *world) ask(status int, line string, header ...string) document {
	w.t.Helper()
	method, rest, _ := strings.Cut(line, " ")
	path, body, _ := strings.Cut(rest, " ")
	request := must.Get(http.NewRequestWithContext(w.t.Context(), method, w.URL()+strings.TrimPrefix(path, w.URL()), strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+w.token)
	if len(header) == 2 {
		request.Header.Set(header[0], header[1])
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	ok(err)
	defer response.Body.Close()
	answer := must.Get(io.ReadAll(response.Body))
	if response.StatusCode != status {
		w.t.Fatalf("%s %s: status %d, want %d: %.300s", method, path, response.StatusCode, status, answer)
	}
	d := parse(w.t, answer)
	d.header = response.Header
	return d
}

func (w *world) get(path string) document {
	w.t.Helper()
	return w.ask(200, "GET "+widgets+path)
}

// sent checks that exactly these "event action" webhooks are pending, and returns the last.
func (w *world) sent(want ...string) document {
	w.t.Helper()
	var got []string
	var last []byte
	for _, delivery := range w.TakeDeliveries() {
		got, last = append(got, strings.TrimSpace(delivery.Event+" "+delivery.Action)), delivery.Body
	}
	must.Equal(w.t, got, want)
	return parse(w.t, last)
}
