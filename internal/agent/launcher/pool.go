package launcher

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
)

// cpu is what people call the flavour that the protocol leaves empty.
const cpu = "cpu"

// pool says how the runners of one flavour are started.
type pool struct {
	// flavour is empty for jobs without a GPU.
	flavour     string
	max         int
	tags        []string
	containers  bool
	program     string
	runnerFlags []string
	// margin is asked for on top of a job's time limit.
	margin      time.Duration
	idleTimeout time.Duration
	// fixedTime, if not zero, is asked for whatever the job.
	fixedTime time.Duration

	slurm      slurmPool
	kubernetes kubernetesPool
}

func flavourName(flavour string) string { return cmp.Or(flavour, cpu) }

// refuses says why these runners could never take such a job, or returns "".
func (p *pool) refuses(shape protocol.Shape) string {
	limit := time.Duration(shape.TimeLimit)
	for _, tag := range shape.Tags {
		if !slices.Contains(p.tags, tag) {
			return fmt.Sprintf("it needs the tag %q, which is not among the flavour's tags", tag)
		}
	}
	switch {
	case shape.Container && !p.containers:
		return "it names an image, and the flavour's runner flags lack --container"
	case p.fixedTime > 0 && limit > p.fixedTime-p.margin:
		return fmt.Sprintf("its time limit of %s and the margin of %s exceed the flavour's fixed time of %s", limit, p.margin, p.fixedTime)
	}
	return ""
}

func (p *pool) runnerSpec(server, owner string, ticket protocol.Ticket) runnerSpec {
	o := runnerSpec{owner: owner, ticket: ticket, pool: p, time: p.fixedTime}
	o.time = cmp.Or(o.time, time.Duration(ticket.TimeLimit)+p.margin)
	// Half the margin is for what the runner's clock misses: pulling an image, a
	// prolog, the last uploads. In the other half it has to find its job.
	o.reserve = p.margin / 2
	o.arguments = []string{
		"runner", "--one-shot", "--server=" + server, "--name=" + runnerName(owner, ticket.ID),
		"--idle-timeout=" + p.idleTimeout.String(),
	}
	if p.flavour == "" {
		o.arguments = append(o.arguments, "--slots=1")
	} else {
		o.arguments = append(o.arguments, "--slots=0", "--flavour="+p.flavour)
	}
	for _, tag := range p.tags {
		o.arguments = append(o.arguments, "--tag="+tag)
	}
	o.arguments = append(o.arguments, p.runnerFlags...)
	return o
}

// cardVariables are emptied for a runner that was given no card, which would
// otherwise take all that it can see for its own.
var cardVariables = []string{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"}
