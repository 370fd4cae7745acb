package queue

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// liveFor is how long a runner counts as live after it last asked for a job.
const liveFor = 2*protocol.MaxWait + 10*time.Second

// class is what a job asks of a runner. Its JSON form is the key under which the
// job queues: a long queue has few classes, and a claim looks only at those.
type class struct {
	// Repositories are the run's own, and the private ones that it checks out.
	Repositories []string `json:"repos"`
	Untrusted    bool     `json:"untrusted,omitempty"`
	Tags         []string `json:"tags,omitempty"`
	Flavour      string   `json:"flavour,omitempty"`
	Cards        int      `json:"cards,omitempty"`
	// Arch is the flavour's, which the run's build stages compile for.
	Arch         string        `json:"arch,omitempty"`
	MinArchs     []string      `json:"min_archs,omitempty"`
	MinMemoryMiB int64         `json:"min_memory_mib,omitempty"`
	Container    bool          `json:"container,omitempty"`
	TimeLimit    time.Duration `json:"time_limit"`
	Placement
}

func classOf(run ci.RunSpec, job plan.Job) class {
	stage, flavour := job.Definition, job.GPU
	repositories := []string{run.Repository.Name}
	for _, checkout := range run.Checkouts {
		if checkout.Private {
			repositories = append(repositories, checkout.Repository.Name)
		}
	}
	c := class{
		Repositories: lowerSet(repositories), Untrusted: run.Untrusted, Tags: lowerSet(stage.Tags),
		Container: stage.Image != "", TimeLimit: cmp.Or(stage.Timeout, fallbackTimeLimit) + stage.Grace,
	}
	if need := stage.GPU; need != nil {
		c.Flavour, c.Cards = strings.ToLower(flavour.Name), max(need.Count, 1)
		c.Arch, c.MinArchs, c.MinMemoryMiB = flavour.Arch, need.MinArchs, need.MinMemoryMiB
	}
	return c
}

// demands words what may keep a runner of the right flavour from the job.
func (c class) demands() (words []string) {
	if c.Cards > 1 {
		words = append(words, fmt.Sprintf("%d cards on one runner", c.Cards))
	}
	if c.Cards > 1 && strings.Contains(c.Flavour, "_mig_") {
		words = append(words, "MIG instances that one process can use together (driver R570 or later, one for each GPU instance)")
	}
	if c.MinMemoryMiB > 0 {
		words = append(words, fmt.Sprintf("%d MiB on a card", c.MinMemoryMiB))
	}
	for _, tag := range c.Tags {
		words = append(words, "the tag "+tag)
	}
	if c.Container {
		words = append(words, "a runner with --container")
	}
	if !c.On.IsZero() {
		words = append(words, "the runner "+c.On.Runner)
	}
	if !c.NotOn.IsZero() {
		words = append(words, "another machine than the one that failed it")
	}
	if c.Untrusted {
		words = append(words, "a token that allows untrusted code")
	}
	return words
}

// queuedClass is a class with its stored key.
type queuedClass struct {
	class
	key string
}

// openClasses lists those that have a job to hand out, the most pressing first.
func openClasses(tx *store.Tx) ([]queuedClass, error) {
	keys, err := tx.QueuedClasses()
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	paused, err := tx.PauseReasons()
	if err != nil {
		return nil, err
	}
	var open []queuedClass
	for _, key := range keys {
		c, err := decode[class](key)
		if err != nil {
			return nil, err
		}
		if paused[c.Flavour] == "" {
			open = append(open, queuedClass{c, key})
		}
	}
	return open, nil
}

// cardKind is all of a card that matters to a job.
type cardKind struct {
	Flavour   string `json:"flavour"`
	Arch      string `json:"arch,omitempty"`
	MemoryMiB int64  `json:"memory_mib,omitempty"`
	Simulated bool   `json:"simulated,omitempty"`
	Group     string `json:"group,omitempty"`

	// runner and id are not stored, so that like runners have the same ability.
	runner, id string
}

func kindsOf(runner string, cards []protocol.Card, simulated bool) []cardKind {
	return lists.Map(cards, func(card protocol.Card) cardKind {
		return cardKind{strings.ToLower(card.Flavour), strings.ToLower(card.Architecture), card.MemoryMiB, simulated, card.Group, runner, card.ID}
	})
}

// fits lets a simulated card stand for any of its flavour, in what it leaves unsaid.
func (k cardKind) fits(c class) bool {
	return k.Flavour == c.Flavour && c.allows(k.runner, k.id) && !archsDiffer(k.Arch, c.Arch) &&
		(k.Simulated && k.Arch == "" || config.ArchFits(k.Arch, c.MinArchs)) &&
		(k.Simulated && k.MemoryMiB == 0 || k.MemoryMiB >= c.MinMemoryMiB)
}

// archsDiffer is false if either is unknown. A card that says sm_90 runs sm_90a.
func archsDiffer(a, b string) bool {
	plain := func(arch string) string {
		if arch = strings.ToLower(arch); strings.HasPrefix(arch, "sm_") {
			return strings.TrimRightFunc(arch, unicode.IsLetter)
		}
		return arch
	}
	return a != "" && b != "" && plain(a) != plain(b)
}

// verifyCards gives a problem to each card that is not what its flavour declares.
func verifyCards(cards []protocol.Card, gpus config.GPUs) {
	for i, card := range cards {
		if flavour, _ := gpus.Flavour(card.Flavour); card.Problem == "" && archsDiffer(card.Architecture, flavour.Arch) {
			cards[i].Problem = fmt.Sprintf("its architecture is %s, but the flavour %s is configured as %s", card.Architecture, flavour.Name, flavour.Arch)
		}
	}
}

// ability is what a runner can serve, as far as its token allows. The zero value serves nothing.
type ability struct {
	Scope      Scope      `json:"scope,omitzero"`
	Tags       []string   `json:"tags,omitempty"`
	CPU        bool       `json:"cpu,omitempty"`
	Cards      []cardKind `json:"cards,omitempty"`
	Containers bool       `json:"containers,omitempty"`
	// TimeLeft is zero for no limit.
	TimeLeft time.Duration `json:"time_left,omitempty"`
	// LeftSession is that of a runner that is leaving, which serves nothing.
	LeftSession string `json:"left_session,omitempty"`

	runner string
}

func abilityOf(scope Scope, claim protocol.Claim, cpu bool, cards []protocol.Card) ability {
	if claim.Leaving {
		return ability{LeftSession: claim.Session}
	}
	a := ability{Scope: scope, Tags: lowerSet(claim.Tags), CPU: cpu, Containers: claim.Containers, TimeLeft: time.Duration(claim.TimeLeft)}
	a.runner, a.Cards = claim.Runner, kindsOf(claim.Runner, cards, claim.Simulated)
	return a
}

func (a ability) serves(c class) bool {
	switch {
	case !a.Scope.allows(c), !containsAll(a.Tags, c.Tags), c.Container && !a.Containers, a.TimeLeft != 0 && a.TimeLeft < c.TimeLimit:
		return false
	case c.Cards == 0:
		return a.CPU && c.allows(a.runner, "")
	}
	return len(c.pick(a.Cards)) == c.Cards
}

// pick returns the positions of the first cards that fit, up to the job's count, and at most one of each group.
func (c class) pick(kinds []cardKind) (picked []int) {
	for i, kind := range kinds {
		clashes := func(other int) bool { return kind.Group != "" && kinds[other].Group == kind.Group }
		if len(picked) < c.Cards && kind.fits(c) && !slices.ContainsFunc(picked, clashes) {
			picked = append(picked, i)
		}
	}
	return picked
}

// freeCards are those that the runner offers, less any that it was given and has not reported on.
func freeCards(cards []protocol.Card, held []string) []protocol.Card {
	return slices.DeleteFunc(slices.Clone(cards), func(card protocol.Card) bool {
		return !card.Available() || slices.Contains(held, card.ID)
	})
}

func healthyCards(cards []protocol.Card) []protocol.Card {
	return slices.DeleteFunc(slices.Clone(cards), func(card protocol.Card) bool { return card.Problem != "" })
}

func pickCards(free []protocol.Card, claim protocol.Claim, c class) []protocol.Card {
	return lists.Map(c.pick(kindsOf(claim.Runner, free, claim.Simulated)), func(i int) protocol.Card { return free[i] })
}

// fleet is the live runners, busy or not.
type fleet []runnerGroup

type runnerGroup struct {
	ability
	count int
	anyID int64
}

func loadFleet(tx *store.Tx) (fleet, error) {
	groups, err := tx.RunnersSeenSince(tx.Now().Add(-liveFor))
	return store.Convert(groups, err, func(group store.RunnerGroup) (runnerGroup, error) {
		a, err := decode[ability](group.Ability)
		return runnerGroup{a, group.Count, group.AnyID}, err
	})
}

func (f fleet) serving(c class) (runners int) {
	for _, group := range f {
		if group.serves(c) {
			runners += group.count
		}
	}
	return runners
}

// hasOtherThan is false for a job with a placement, which may rule the others out.
func (f fleet) hasOtherThan(runnerID int64, c class) bool {
	return !c.isSet() && slices.ContainsFunc(f, func(group runnerGroup) bool {
		return group.serves(c) && (group.count > 1 || group.anyID != runnerID)
	})
}
