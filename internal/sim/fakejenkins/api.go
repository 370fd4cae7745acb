package fakejenkins

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// listedBuilds is how many of a job's builds its description has.
const listedBuilds = 100

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if text, isResult := s.results[r.URL.Path]; isResult {
		_, _ = io.WriteString(w, text)
		return
	}
	path, inside := strings.CutPrefix(r.URL.Path, root+"/")
	switch {
	case !inside:
		http.NotFound(w, r)
	case !s.admit(w, r):
	case path == "crumbIssuer/api/json" && !s.signOn.NoCrumbs:
		s.issueCrumb(w, r)
	case strings.HasPrefix(path, "queue/"):
		s.serveQueue(w, r, strings.TrimPrefix(path, "queue/"))
	default:
		s.serveJob(w, r, strings.Split(path, "/"))
	}
}

func isPost(w http.ResponseWriter, r *http.Request) bool {
	if r.Method != http.MethodPost {
		http.Error(w, "POST is required", http.StatusMethodNotAllowed)
	}
	return r.Method == http.MethodPost
}

func (s *Server) serveQueue(w http.ResponseWriter, r *http.Request, path string) {
	id := r.FormValue("id")
	if rest, isItem := strings.CutPrefix(path, "item/"); isItem {
		id, path, _ = strings.Cut(rest, "/")
	} else if path == "api/json" {
		items := []object{}
		for _, b := range s.builds {
			if b.Job != "" && b.waits() {
				items = append(items, s.describeItem(b))
			}
		}
		writeObject(w, r, object{"items": items})
		return
	}
	b := s.find(func(b *Build) bool { return b.Job != "" && strconv.Itoa(b.Item) == id && !b.forgotten })
	switch {
	case b != nil && path == "api/json":
		writeObject(w, r, s.describeItem(b))
	case b == nil || path != "cancelItem":
		http.NotFound(w, r)
	case !isPost(w, r):
	case s.jobs[b.Job].ReadOnly:
		http.Error(w, "not cancellable", http.StatusUnprocessableEntity)
	case !b.waits():
		http.Error(w, "Could not cancel", http.StatusInternalServerError)
	default:
		b.Cancelled = true
		w.WriteHeader(http.StatusNoContent)
	}
}

func (s *Server) serveJob(w http.ResponseWriter, r *http.Request, path []string) {
	var names []string
	for ; len(path) > 2 && path[0] == "job"; path = path[2:] {
		names = append(names, path[1])
	}
	j := s.jobs[strings.Join(names, "/")]
	switch rest := strings.Join(path, "/"); {
	case j == nil:
		http.NotFound(w, r)
	case r.Method == http.MethodPost && j.ReadOnly:
		http.Error(w, User+" is missing a permission", http.StatusForbidden)
	case rest == "api/json":
		writeObject(w, r, s.describeJob(j))
	case rest == "buildWithParameters":
		s.enqueue(w, r, j)
	default:
		s.serveBuild(w, r, j, path[0], strings.Join(path[1:], "/"))
	}
}

func (s *Server) serveBuild(w http.ResponseWriter, r *http.Request, j *job, number, path string) {
	b := s.find(func(b *Build) bool { return b.Job == j.Name && b.Number > 0 && strconv.Itoa(b.Number) == number })
	switch {
	case b != nil && path == "api/json":
		writeObject(w, r, s.describeBuild(b))
	case b == nil || path != "stop":
		http.NotFound(w, r)
	case isPost(w, r):
		b.Result = cmp.Or(b.Result, "ABORTED")
		http.Redirect(w, r, s.jobURL(j.Name)+number+"/", http.StatusFound)
	}
}

func (s *Server) enqueue(w http.ResponseWriter, r *http.Request, j *job) {
	if !isPost(w, r) {
		return
	}
	if j.Disabled {
		http.Error(w, j.Name+" is not buildable", http.StatusConflict)
		return
	}
	if r.ParseForm() != nil || len(j.Strings)+len(j.Booleans) == 0 {
		http.Error(w, j.Name+" is not parameterized", http.StatusBadRequest)
		return
	}
	parameters := j.defaults()
	for name := range parameters {
		if _, isBoolean := j.Booleans[name]; isBoolean && r.Form.Has(name) {
			parameters[name] = strconv.FormatBool(strings.EqualFold(r.Form.Get(name), "true"))
		} else if r.Form.Has(name) {
			parameters[name] = r.Form.Get(name)
		}
	}
	status := http.StatusSeeOther
	b := s.find(func(b *Build) bool { return b.Job == j.Name && b.waits() && maps.Equal(b.Parameters, parameters) })
	if b == nil {
		status, b = http.StatusCreated, &Build{Job: j.Name, Parameters: parameters}
		s.add(b)
	}
	w.Header().Set("Location", fmt.Sprintf("%s/queue/item/%d/", s.URL(), b.Item))
	w.WriteHeader(status)
}

func (j *job) defaults() map[string]string {
	defaults := map[string]string{}
	maps.Copy(defaults, j.Strings)
	for name, value := range j.Booleans {
		defaults[name] = strconv.FormatBool(value)
	}
	return defaults
}

func (s *Server) jobURL(name string) string {
	address := s.URL() + "/"
	for part := range strings.SplitSeq(name, "/") {
		address += "job/" + url.PathEscape(part) + "/"
	}
	return address
}

func (j *job) describeValues(values map[string]string) (described []object) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		parameter := object{"_class": "hudson.model.StringParameterValue", "name": name, "value": values[name]}
		if _, isBoolean := j.Booleans[name]; isBoolean {
			parameter["_class"], parameter["value"] = "hudson.model.BooleanParameterValue", values[name] == "true"
		}
		described = append(described, parameter)
	}
	return described
}

func (s *Server) describeActions(b *Build) []object {
	return []object{
		{"_class": "hudson.model.ParametersAction", "parameters": s.jobs[b.Job].describeValues(b.Parameters)},
		{"_class": "hudson.model.CauseAction", "causes": []object{{"userId": User}}}, {},
	}
}

func (s *Server) describeItem(b *Build) object {
	name := b.Job[strings.LastIndex(b.Job, "/")+1:]
	item := object{"id": b.Item, "task": object{"name": name, "url": s.jobURL(b.Job)}, "actions": s.describeActions(b)}
	if !b.waits() {
		item["cancelled"], item["executable"] = b.Cancelled, nil
	}
	if b.Number > 0 {
		item["executable"] = object{"number": b.Number, "url": fmt.Sprintf("%s%d/", s.jobURL(b.Job), b.Number)}
	}
	return item
}

func (s *Server) describeBuild(b *Build) object {
	build := object{"number": b.Number, "queueId": b.Item, "building": b.Result == "", "result": nil, "actions": s.describeActions(b)}
	if b.Result != "" {
		build["result"] = b.Result
	}
	return build
}

func (s *Server) describeJob(j *job) object {
	builds, definitions := []object{}, []object{}
	for _, b := range slices.Backward(s.builds) {
		if b.Job == j.Name && b.Number > 0 && len(builds) < listedBuilds {
			builds = append(builds, s.describeBuild(b))
		}
	}
	for _, value := range j.describeValues(j.defaults()) {
		definitions = append(definitions, object{"name": value["name"], "defaultParameterValue": value})
	}
	return object{
		"fullName": j.Name, "url": s.jobURL(j.Name), "buildable": !j.Disabled, "nextBuildNumber": j.lastNumber + 1, "builds": builds,
		"property": []object{{"_class": "jenkins.model.BuildDiscarderProperty"}, {"parameterDefinitions": definitions}},
	}
}
