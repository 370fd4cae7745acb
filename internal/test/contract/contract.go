// Package contract checks, in tests, what passes between a client and the stand-in
// against GitHub's published OpenAPI descriptions. .ci/services/openapi.sh fetches those.
package contract

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

const variable = "PLEASETEST_TEST_OPENAPI"

// descriptions compile their schemas as they go, so they are used under the lock.
type descriptions struct {
	sync.Mutex
	rest, webhooks *description
}

var load = sync.OnceValues(func() (*descriptions, error) {
	rest, restErr := readDescription(filepath.Join(os.Getenv(variable), "rest.json"))
	webhooks, webhooksErr := readDescription(filepath.Join(os.Getenv(variable), "webhooks.json"))
	return &descriptions{rest: rest, webhooks: webhooks}, errors.Join(restErr, webhooksErr)
})

// Checker gathers departures from the descriptions. It is safe for concurrent use.
type Checker struct {
	described *descriptions
	problems  map[string]bool
	exercised map[string]bool
}

// Watch checks every request to the stand-in's API, and its answer, from now on.
// It skips the test where there are no descriptions.
func Watch(t testing.TB, server *fakegithub.Server) *Checker {
	t.Helper()
	if os.Getenv(variable) == "" {
		t.Skip("needs GitHub's OpenAPI descriptions: set " + variable + " as .ci/services/openapi.sh does")
	}
	described, err := load()
	if err != nil {
		t.Fatal(err)
	}
	c := &Checker{described: described, problems: map[string]bool{}, exercised: map[string]bool{}}
	server.Intercept(c.intercept)
	return c
}

// Problems lists the departures so far, less the known exceptions.
func (c *Checker) Problems() []string {
	c.described.Lock()
	defer c.described.Unlock()
	return slices.Sorted(maps.Keys(c.problems))
}

// Unexercised lists the stand-in's routes that have not yet answered with success,
// and its webhooks that have not been checked.
func (c *Checker) Unexercised() []string {
	c.described.Lock()
	defer c.described.Unlock()
	return slices.DeleteFunc(append(fakegithub.Routes(), fakegithub.Webhooks()...), func(name string) bool { return c.exercised[name] })
}

func (c *Checker) report(subject string, problems ...string) {
	for _, problem := range problems {
		if line := subject + ": " + problem; !excepted(line) {
			c.problems[line] = true
		}
	}
}

// CheckWebhooks checks deliveries, which the caller has taken from the stand-in.
func (c *Checker) CheckWebhooks(deliveries []fakegithub.Delivery) {
	c.described.Lock()
	defer c.described.Unlock()
	d := c.described.webhooks
	for _, delivery := range deliveries {
		name := delivery.Name()
		c.exercised[name] = true
		op, err := d.operation(d.Webhooks[strings.NewReplacer("_", "-", ".", "-").Replace(name)]["post"])
		if err != nil {
			c.report(name, err.Error())
			continue
		}
		c.report(name, d.validate(op.Request.Content.JSON.Schema, delivery.Body)...)
	}
}

func (c *Checker) intercept(w http.ResponseWriter, r *http.Request, next http.Handler) {
	body, _ := io.ReadAll(r.Body) // a body cut short is reported as not JSON
	r.Body = io.NopCloser(bytes.NewReader(body))
	answer := httptest.NewRecorder()
	next.ServeHTTP(answer, r)
	c.checkExchange(r, body, answer)
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes()) // a client that left needs no answer
}

func (c *Checker) checkExchange(r *http.Request, body []byte, answer *httptest.ResponseRecorder) {
	c.described.Lock()
	defer c.described.Unlock()
	pattern, inPath := fakegithub.Match(r)
	if strings.HasSuffix(r.URL.Path, fakegithub.GraphQLRoute) {
		c.report(fakegithub.GraphQLRoute, checkQuery(body)...)
	}
	if pattern == "" {
		// What the stand-in serves outside its API are the site's pages and git.
		if answer.Code == http.StatusNotImplemented {
			c.report(r.Method+" "+r.URL.Path, "no such route")
		}
		return
	}
	d, route := c.described.rest, r.Method+" "+pattern
	op, err := d.operation(d.Paths[pattern][strings.ToLower(r.Method)])
	if err != nil {
		c.report(route, err.Error())
		return
	}
	if answer.Code/100 == 2 {
		c.exercised[route] = true
	}
	c.report(route+" request", d.checkParameters(op, inPath, r.URL.Query())...)
	c.report(route+" request", d.checkBody(op.Request, body)...)
	c.report(route+" answer "+strconv.Itoa(answer.Code), d.checkAnswer(op, answer)...)
}

func (d *description) checkParameters(op operation, inPath map[string]string, query url.Values) (problems []string) {
	for _, p := range op.Parameters {
		text, found := inPath[p.Name]
		switch {
		case p.In == "path" && found:
			problems = append(problems, d.validateText(p, text)...)
		case p.In == "query" && query.Has(p.Name):
			problems = append(problems, d.validateText(p, query.Get(p.Name))...)
			query.Del(p.Name)
		case p.In == "query" && p.Required:
			problems = append(problems, "parameter "+p.Name+": missing")
		}
	}
	for name := range query {
		problems = append(problems, "parameter "+name+": not described")
	}
	return problems
}

func (d *description) checkBody(m message, body []byte) []string {
	switch schema := m.Content.JSON.Schema; {
	case len(body) == 0 && !m.Required:
		return nil
	case schema == nil:
		return []string{"a body is not described"}
	default:
		return d.validate(schema, body)
	}
}

func (d *description) checkAnswer(op operation, answer *httptest.ResponseRecorder) []string {
	m, listed := op.Responses[strconv.Itoa(answer.Code)]
	switch {
	case !listed && !slices.Contains(anyRouteStatuses, answer.Code):
		return []string{"the status is not described"}
	case answer.Code == http.StatusNotModified:
		return nil
	case m.Content.JSON.Schema == nil && answer.Code/100 != 2:
		return d.validate([]byte(`{"$ref": "`+schemaPointer+`basic-error"}`), answer.Body.Bytes())
	}
	m.Required = m.Content.JSON.Schema != nil
	return d.checkBody(m, answer.Body.Bytes())
}

// One exception is made by fakegithub.Match: /repositories/{id}/... is checked as
// /repos/{owner}/{repo}/..., for the reason that forge.Repo gives.

// anyRouteStatuses are documented once for the whole API, and seldom for a route.
var anyRouteStatuses = []int{
	http.StatusMovedPermanently, http.StatusNotModified, http.StatusUnauthorized,
	http.StatusForbidden, http.StatusNotFound, http.StatusTooManyRequests,
}

// exceptions are departures from the descriptions that are made on purpose.
var exceptions = []*regexp.Regexp{
	// The schema wants a user and an enterprise at once. Its own example is a plain user.
	regexp.MustCompile(`^GET \S+ answer 200: at '[^']*/account': missing properties 'name', 'slug', 'created_at', 'updated_at'$`),
	// A label must have this field, but its schemas within an issue or a pull request do not list it.
	regexp.MustCompile(` answer 20\d: at '[^']*/labels/\*/archived_at': not described$`),
	// An App's address has brackets, which the format "email" forbids.
	regexp.MustCompile(`^(push|check_suite\.\w+): at '[^']*/email': '\d+\+[\w-]+\[bot\]@users\.noreply\.github\.com' is not valid email`),
	// Every webhook to an App names its installation, but these two schemas leave it out.
	regexp.MustCompile(`^pull_request\.(de)?milestoned: at '/installation': not described$`),
	// The App within a check suite is described without the event merge_group.
	regexp.MustCompile(`^check_suite\.\w+: at '/check_suite/app/events/\d+': value must be one of `),
}

func excepted(problem string) bool {
	return slices.ContainsFunc(exceptions, func(e *regexp.Regexp) bool { return e.MatchString(problem) })
}
