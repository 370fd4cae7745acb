package launcher

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
)

const (
	ownerLabel        = "pleasetest/launcher"
	ticketLabel       = "pleasetest/ticket"
	flavourAnnotation = "pleasetest/flavour"
	// storedAnnotation marks a Job whose Secret has been made.
	storedAnnotation = "pleasetest/token-stored"

	containerName = "runner"
	podWorkDir    = "/var/lib/pleasetest"
	// endedJobLifetime lets Kubernetes clear up when no launcher does.
	endedJobLifetime = 24 * time.Hour
	// podGrace covers the longest grace of a stage, and its report. A pod ends as soon as its runner does.
	podGrace = 5*time.Minute + 30*time.Second
)

// object is Kubernetes JSON that holds the operator's fields as well as ours.
type object map[string]any

func asObject(value any) object {
	if o, ok := value.(object); ok {
		return o
	}
	m, _ := value.(map[string]any)
	return m
}

// child returns the object under a key, which it makes if there is none.
func (o object) child(key string) object {
	if asObject(o[key]) == nil {
		o[key] = object{}
	}
	return asObject(o[key])
}

func (o object) list(key string) []any {
	list, _ := o[key].([]any)
	return list
}

// find returns the item of a list whose field has a value, or nil.
func (o object) find(key, field, value string) object {
	for _, item := range o.list(key) {
		if asObject(item)[field] == value {
			return asObject(item)
		}
	}
	return nil
}

// put adds an item to a list, in place of any of the same name.
func (o object) put(key string, item object) {
	o[key] = append(slices.DeleteFunc(o.list(key), func(old any) bool { return asObject(old)["name"] == item["name"] }), item)
}

// runnerContainer is the one named runner, or else the first, which gets that name.
func runnerContainer(template object) object {
	spec := template.child("spec")
	if named := spec.find("containers", "name", containerName); named != nil {
		return named
	}
	if all := spec.list("containers"); len(all) > 0 && asObject(all[0]) != nil {
		asObject(all[0])["name"] = containerName
	} else {
		spec["containers"] = []any{object{"name": containerName}}
	}
	return spec.find("containers", "name", containerName)
}

func labelsOf(o runnerSpec) object {
	return object{ownerLabel: o.owner, ticketLabel: strconv.FormatInt(o.ticket.ID, 10)}
}

func jobOf(o runnerSpec) (object, error) {
	var template object
	if err := json.Unmarshal(o.pool.kubernetes.template, &template); err != nil {
		return nil, err
	}
	labels := template.child("metadata").child("labels")
	maps.Copy(labels, labelsOf(o))
	spec := template.child("spec")
	spec["restartPolicy"] = "Never"
	// The pod's deadline starts on the node. The Job's would count the wait for one.
	spec["activeDeadlineSeconds"] = int64((o.time + time.Second - 1) / time.Second)
	spec["automountServiceAccountToken"] = false
	// A Service called pleasetest would set variables that the runner reads as flags.
	spec["enableServiceLinks"] = false
	for label, value := range o.pool.kubernetes.nodeSelector {
		spec.child("nodeSelector")[label] = value
	}
	container := runnerContainer(template)
	fillContainer(container, o)
	grace, set := spec["terminationGracePeriodSeconds"].(float64)
	if !set {
		grace = podGrace.Seconds()
	}
	spec["terminationGracePeriodSeconds"] = int64(grace)
	container.put("env", object{"name": killWaitVariable, "value": strconv.FormatInt(int64(grace), 10) + "s"})
	mountEmpty(spec, container, "pleasetest-work", podWorkDir)
	if needsWorkspace(o.pool) {
		mountEmpty(spec, container, "pleasetest-workspace", sandbox.Workspace)
	}
	return object{
		"apiVersion": "batch/v1", "kind": "Job",
		"metadata": object{
			"name": runnerName(o.owner, o.ticket.ID), "labels": labels,
			"annotations": object{flavourAnnotation: o.pool.flavour},
		},
		"spec": object{"backoffLimit": 0, "ttlSecondsAfterFinished": int64(endedJobLifetime / time.Second), "template": template},
	}, nil
}

// mountEmpty leaves a path alone if the template mounts something there.
func mountEmpty(spec, container object, volume, path string) {
	if container.find("volumeMounts", "mountPath", path) == nil {
		spec.put("volumes", object{"name": volume, "emptyDir": object{}})
		container.put("volumeMounts", object{"name": volume, "mountPath": path})
	}
}

// needsWorkspace says that the pod has to supply the path that a sandbox would,
// for build trees from other runners to work.
func needsWorkspace(p *pool) bool {
	return slices.Contains(p.runnerFlags, "--no-sandbox") &&
		!slices.ContainsFunc(p.runnerFlags, func(flag string) bool { return strings.HasPrefix(flag, "--workspace") })
}

func fillContainer(container object, o runnerSpec) {
	settings := o.pool.kubernetes
	arguments := append(slices.Clone(o.arguments), "--work-dir="+podWorkDir+"/runner", "--time-left="+(o.time-o.reserve).String())
	if needsWorkspace(o.pool) {
		arguments = append(arguments, "--workspace="+sandbox.Workspace)
	}
	for i, argument := range arguments {
		// Kubernetes would expand $(NAME), and so could put the token in a command line.
		arguments[i] = strings.ReplaceAll(argument, "$", "$$")
	}
	container["image"], container["command"], container["args"] = settings.image, []string{o.pool.program}, arguments
	container["terminationMessagePolicy"] = "FallbackToLogsOnError"
	container.put("env", object{"name": tokenVariable, "valueFrom": object{
		"secretKeyRef": object{"name": runnerName(o.owner, o.ticket.ID), "key": "token"},
	}})
	if o.pool.flavour == "" {
		// CUDA images ask NVIDIA's runtime for all of a node's cards.
		container.put("env", object{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"})
		for _, name := range cardVariables {
			container.put("env", object{"name": name, "value": ""})
		}
		return
	}
	for _, kind := range []string{"limits", "requests"} {
		container.child("resources").child(kind)[settings.resource] = strconv.Itoa(o.ticket.Cards)
	}
}

// secretOf returns a Secret that is deleted with its Job.
func secretOf(o runnerSpec, job metadata) object {
	return object{
		"apiVersion": "v1", "kind": "Secret", "immutable": true,
		"metadata": object{
			"name": job.Name, "labels": labelsOf(o),
			"ownerReferences": []object{{"apiVersion": "batch/v1", "kind": "Job", "name": job.Name, "uid": job.UID}},
		},
		"stringData": object{"token": o.ticket.Token},
	}
}
