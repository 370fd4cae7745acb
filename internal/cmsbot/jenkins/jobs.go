package jenkins

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Job is a parameterised job as Jenkins describes it.
type Job struct {
	Name string
	// NextBuild is the least number that a build asked for from now on can get.
	NextBuild int64
	defaults  map[string]value
}

// value is a parameter's, which Jenkins gives as a string or as a boolean.
type value struct {
	text      string
	isBoolean bool
}

func (v *value) UnmarshalJSON(data []byte) error {
	if v.isBoolean = string(data) == "true" || string(data) == "false"; v.isBoolean {
		v.text = string(data)
		return nil
	}
	// A value of any other type is nothing that a request sends.
	_ = json.Unmarshal(data, &v.text)
	return nil
}

// is tells whether Jenkins would make this value of a text.
func (v value) is(text string) bool {
	if v.isBoolean {
		return strings.EqualFold(text, "true") == (v.text == "true")
	}
	return v.text == text
}

// Job reads a job, and refuses one that could not serve a purpose.
func (c *Client) Job(ctx context.Context, name string, purpose Purpose) (Job, error) {
	described, err := get[struct {
		Buildable       bool
		NextBuildNumber int64
		Property        []struct {
			ParameterDefinitions []struct {
				Name                  string
				DefaultParameterValue struct{ Value value }
			}
		}
	}](ctx, c, "the job "+name, jobPath(name), "buildable,nextBuildNumber,property[parameterDefinitions[name,defaultParameterValue[value]]]")
	if err != nil {
		return Job{}, err
	}
	job := Job{Name: name, NextBuild: described.NextBuildNumber, defaults: map[string]value{}}
	for _, property := range described.Property {
		for _, definition := range property.ParameterDefinitions {
			job.defaults[definition.Name] = definition.DefaultParameterValue.Value
		}
	}
	if !described.Buildable {
		return job, &Refusal{Reason: "the Jenkins job " + name + " is disabled, or is a folder"}
	}
	for _, parameter := range purpose.Identifiers() {
		if _, declared := job.defaults[parameter]; !declared {
			return job, &Refusal{Reason: "the Jenkins job " + name + " has no parameter " + parameter}
		}
	}
	return job, nil
}

// ignores lists the values of a request that Jenkins drops, because the job does not declare them.
func (j Job) ignores(r Request) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Parameters)), func(name string) bool {
		_, declared := j.defaults[name]
		return declared || r.Parameters[name] == ""
	})
}

var queueItemPath = regexp.MustCompile(`/queue/item/(\d{1,18})/?$`)

// Start queues a build. If one with the same values waits already, Jenkins points to that one.
func (c *Client) Start(ctx context.Context, job Job, r Request) (Build, error) {
	form := url.Values{}
	for name, text := range r.Parameters {
		form.Set(name, text)
	}
	got, err := c.call(ctx, http.MethodPost, jobPath(job.Name)+"/buildWithParameters", form)
	if err != nil {
		return Build{}, err
	}
	// Only the number is taken from the address, whose host may be any.
	if item := queueItemPath.FindStringSubmatch(got.location); item != nil && (got.status == http.StatusCreated || got.status == http.StatusSeeOther) {
		id, err := strconv.ParseInt(item[1], 10, 64)
		return Build{Job: job.Name, Item: id}, err
	}
	if got.status == http.StatusCreated {
		return Build{}, fmt.Errorf("the job %s was queued, but Jenkins did not say as which item", job.Name)
	}
	return Build{}, got.failure("the job " + job.Name)
}

const parametersTree = "actions[parameters[name,value]]"

type actions []struct {
	Parameters []struct {
		Name  string
		Value value
	}
}

// gave tells whether a request would have led to these parameters.
func (j Job) gave(r Request, got actions) bool {
	identified := 0
	for _, action := range got {
		for _, p := range action.Parameters {
			text, sent := r.Parameters[p.Name]
			if !sent {
				text = j.defaults[p.Name].text
			}
			if !p.Value.is(text) {
				return false
			}
			if slices.Contains(r.Purpose.Identifiers(), p.Name) {
				identified++
			}
		}
	}
	return identified >= len(r.Purpose.Identifiers())
}

// Find looks for what a Start that got no answer may have queued. since is the job's NextBuild
// from before that try. It returns the zero Build if there is none.
func (c *Client) Find(ctx context.Context, job Job, r Request, since int64) (Build, error) {
	// The queue comes first, so that an item which leaves it meanwhile is among the builds.
	waiting, err := get[struct {
		Items []struct {
			ID      int64
			Task    struct{ URL string }
			Actions actions
		}
	}](ctx, c, "the queue", "/queue", "items[id,task[url],"+parametersTree+"]")
	if err != nil {
		return Build{}, err
	}
	for _, item := range waiting.Items {
		if jobAt(item.Task.URL) == job.Name && job.gave(r, item.Actions) {
			return Build{Job: job.Name, Item: item.ID}, nil
		}
	}
	builds, err := c.builds(ctx, job.Name, ","+parametersTree)
	for _, b := range builds {
		if b.Number >= since && b.Result != Aborted && job.gave(r, b.Actions) {
			return Build{Job: job.Name, Item: b.QueueID, Number: b.Number}, nil
		}
	}
	return Build{}, err
}

// jobAt returns the full name of the job whose page is at an address.
func jobAt(address string) string {
	var names []string
	parts := strings.Split(strings.TrimRight(address, "/"), "/")
	for ; len(parts) >= 2 && parts[len(parts)-2] == "job"; parts = parts[:len(parts)-2] {
		name, _ := url.PathUnescape(parts[len(parts)-1]) // a broken name matches no job
		names = append([]string{name}, names...)
	}
	return strings.Join(names, "/")
}
