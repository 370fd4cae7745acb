// Package launcher starts one-shot runners on a cluster for the jobs that wait.
//
// plan.go decides, launcher.go acts, and slurm.go and kubernetes.go speak to the
// clusters. The cluster's jobs and the server's tickets are the only state.
package launcher

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
)

const (
	// tokenVariable is where a runner finds its token.
	tokenVariable = "PLEASETEST_TOKEN"
	// killWaitVariable sets a runner's --kill-wait. The flag itself would stop an older runner from starting.
	killWaitVariable = "PLEASETEST_KILL_WAIT"
)

// Cluster runs runners. It sees and touches only those of the given owner.
type Cluster interface {
	list(ctx context.Context, owner string) ([]runner, error)
	submit(ctx context.Context, o runnerSpec) error
	// remove stops a runner, or clears up after one that has ended.
	remove(ctx context.Context, r runner) error
}

type phase int

const (
	pending phase = iota
	running
	// stuck is still on the cluster, but will never start.
	stuck
	ended
)

// runner is one job of the cluster.
type runner struct {
	// id is the cluster's name for it.
	id      string
	ticket  int64
	flavour string
	phase   phase
	// state is the cluster's own word for the phase, and detail its reason.
	state, detail string
}

// runnerSpec is all that a cluster needs to start one runner.
type runnerSpec struct {
	owner  string
	ticket protocol.Ticket
	pool   *pool
	// time is how long the cluster is asked to let it run.
	time time.Duration
	// reserve is the part of that time which is kept back from the runner.
	reserve time.Duration
	// arguments follow the program's name. They lack the work directory and the time left.
	arguments []string
}

func runnerName(owner string, ticket int64) string {
	return fmt.Sprintf("pleasetest-%s-%d", owner, ticket)
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// ownerOf returns an owner tag that any cluster accepts in a name. The digest separates similar names, and launchers
// of one name that serve different servers.
func ownerOf(server, launcher string) string {
	digest := sha256.Sum256([]byte(strings.TrimRight(server, "/") + "\n" + launcher))
	readable := notInName.ReplaceAllString(strings.ToLower(launcher), "-")
	return strings.TrimLeft(fmt.Sprintf("%.20s-%x", readable, digest[:4]), "-")
}

// maxDetail bounds how much of a runner's last output is logged.
const maxDetail = 1500

func tailOf(text string) string {
	return strings.ToValidUTF8(strings.TrimSpace(text[max(0, len(text)-maxDetail):]), "")
}
