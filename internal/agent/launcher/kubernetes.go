package launcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// NewKubernetes returns the cluster of a kubeconfig. Without one it tries
// $KUBECONFIG, the pod's own account, and ~/.kube/config. The namespace may be empty.
func NewKubernetes(kubeconfig, namespace string) (Cluster, error) {
	k, err := findAPI(kubeconfig)
	if err != nil {
		return nil, err
	}
	k.namespace = cmp.Or(namespace, k.namespace, "default")
	return k, nil
}

type metadata struct {
	Name, UID           string
	Labels, Annotations map[string]string
	OwnerReferences     []struct{ UID string }
}

type condition struct{ Type, Status, Reason, Message string }

type job struct {
	Metadata metadata
	Status   struct{ Conditions []condition }
}

type containerStatus struct {
	Name  string
	State struct {
		Waiting    struct{ Reason, Message string }
		Terminated *struct {
			Reason, Message string
			ExitCode        int
		}
	}
}

type pod struct {
	Metadata metadata
	Status   struct {
		Phase, Message                           string
		Conditions                               []condition
		InitContainerStatuses, ContainerStatuses []containerStatus
	}
}

type event struct {
	InvolvedObject struct{ UID string }
	Message        string
}

func (k *kubernetes) path(resource string) string {
	group := "/api/v1"
	if resource == "jobs" {
		group = "/apis/batch/v1"
	}
	return group + "/namespaces/" + url.PathEscape(k.namespace) + "/" + resource
}

func items[T any](ctx context.Context, k *kubernetes, resource, query string) ([]T, error) {
	var list struct {
		Kind  string
		Items []T
	}
	err := k.call(ctx, http.MethodGet, k.path(resource)+"?"+query, nil, &list)
	if err == nil && !strings.HasSuffix(list.Kind, "List") {
		err = fmt.Errorf("the answer is no list of %s; is %s a Kubernetes API server?", resource, k.server)
	}
	return list.Items, err
}

func (k *kubernetes) list(ctx context.Context, owner string) ([]runner, error) {
	ours := "labelSelector=" + url.QueryEscape(ownerLabel+"="+owner)
	jobs, err := items[job](ctx, k, "jobs", ours)
	if err != nil || len(jobs) == 0 {
		return nil, err
	}
	pods, err := items[pod](ctx, k, "pods", ours)
	if err != nil {
		return nil, err
	}
	var refusals []event
	if len(pods) < len(jobs) {
		if refusals, err = items[event](ctx, k, "events", "fieldSelector="+url.QueryEscape("reason=FailedCreate,involvedObject.kind=Job")); err != nil {
			return nil, err
		}
	}
	var runners []runner
	for _, j := range jobs {
		if ticket, err := strconv.ParseInt(j.Metadata.Labels[ticketLabel], 10, 64); err == nil {
			runners = append(runners, j.runner(ticket, pods, refusals))
		}
	}
	return runners, nil
}

func (j job) runner(ticket int64, pods []pod, refusals []event) runner {
	r := runner{id: j.Metadata.Name, ticket: ticket, flavour: j.Metadata.Annotations[flavourAnnotation], state: "Pending"}
	for _, e := range refusals {
		if e.InvolvedObject.UID != j.Metadata.UID {
			continue
		}
		// A quota frees up by itself.
		if r.detail = e.Message; !strings.Contains(e.Message, "exceeded quota") {
			r.phase, r.state = stuck, "refused its pod"
		}
	}
	for _, p := range pods {
		if owners := p.Metadata.OwnerReferences; len(owners) > 0 && owners[0].UID == j.Metadata.UID {
			r.phase, r.state, r.detail = p.progress()
		}
	}
	for _, c := range j.Status.Conditions {
		if c.Status == "True" && (c.Type == "Complete" || c.Type == "Failed") {
			r.phase, r.state, r.detail = ended, c.Type, cmp.Or(r.detail, c.Message)
		}
	}
	if r.phase == pending && j.Metadata.Annotations[storedAnnotation] == "" {
		r.phase, r.state, r.detail = stuck, "half made", "its Secret may never have been stored"
	}
	return r
}

// fatalWaitReasons are those for which a container never starts unless the settings change.
var fatalWaitReasons = []string{"ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "CreateContainerError"}

func (p pod) progress() (now phase, state, detail string) {
	status := p.Status
	now = map[string]phase{"Running": running, "Succeeded": ended, "Failed": ended}[status.Phase]
	detail = status.Message
	for _, c := range status.Conditions {
		if c.Type == "PodScheduled" && c.Status == "False" {
			detail = c.Message
		}
	}
	for _, c := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		waiting, end := c.State.Waiting, c.State.Terminated
		switch {
		case slices.Contains(fatalWaitReasons, waiting.Reason):
			return stuck, waiting.Reason, waiting.Message
		case waiting.Message != "":
			detail = waiting.Message
		case end != nil && (c.Name == containerName || (end.ExitCode != 0 && now == ended)):
			// A container beside the runner may keep the pod running.
			return ended, cmp.Or(end.Reason, status.Phase), fmt.Sprintf("exit code %d: %s", end.ExitCode, tailOf(cmp.Or(end.Message, detail)))
		}
	}
	return now, status.Phase, detail
}

// submit makes the Job first, since a Secret that nothing owns could be left
// behind. The last step records that both exist, which saves the right to read Secrets.
func (k *kubernetes) submit(ctx context.Context, o runnerSpec) error {
	wanted, err := jobOf(o)
	if err != nil {
		return err
	}
	var made job
	if err := k.call(ctx, http.MethodPost, k.path("jobs")+"?fieldValidation=Strict", wanted, &made); err != nil {
		return err
	}
	if err := k.call(ctx, http.MethodPost, k.path("secrets"), secretOf(o, made.Metadata), nil); err != nil {
		return err
	}
	stored := object{"metadata": object{"annotations": object{storedAnnotation: "true"}}}
	return k.call(ctx, http.MethodPatch, k.path("jobs")+"/"+url.PathEscape(made.Metadata.Name), stored, nil)
}

func (k *kubernetes) remove(ctx context.Context, r runner) error {
	// By default a Job's pods would be left running.
	err := k.call(ctx, http.MethodDelete, k.path("jobs")+"/"+url.PathEscape(r.id)+"?propagationPolicy=Background", nil, nil)
	if refusal, ok := errors.AsType[*apiError](err); ok && refusal.status == http.StatusNotFound {
		return nil
	}
	return err
}
