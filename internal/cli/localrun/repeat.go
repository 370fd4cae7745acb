package localrun

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/agent/gpu"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// ErrNoCard says that a job to repeat needs a card that this machine lacks.
var ErrNoCard = errors.New("this machine has no such card")

// ServerJob names a job of a server.
type ServerJob struct {
	Client *api.Client
	ID     int64
}

// repetition is a server's job, made ready for this machine. The local queue hands out a
// stage that takes the same cards and secrets, and that assignment is replaced by the server's.
type repetition struct {
	recipe     api.Recipe
	assignment protocol.Assignment
	// archives holds the downloaded inputs, each under the number of its attempt.
	archives string
}

// prepareRepetition fetches all that the job needs into dir, the cheapest first.
func (t *execution) prepareRepetition(ctx context.Context, dir string) (err error) {
	r := &repetition{archives: filepath.Join(dir, "archives")}
	if r.recipe, err = api.Call[api.Recipe](ctx, t.Job.Client, http.MethodGet, fmt.Sprintf("jobs/%d/recipe", t.Job.ID), nil); err != nil {
		return fmt.Errorf("job %d: %w", t.Job.ID, err)
	}
	if err := json.Unmarshal(r.recipe.Assignment, &r.assignment); err != nil || len(r.assignment.Checkouts) == 0 {
		return errors.New("the answer is not that of a pleasetest server")
	}
	t.repetition, t.spec = r, r.spec()
	t.Config = &config.Config{Secrets: lists.Map(r.recipe.Secrets, func(name string) config.Secret { return config.Secret{Name: name} })}
	t.Note(fmt.Sprintf("Repeating job %d, %s, of run %d of %s.", t.Job.ID, r.recipe.Name(), r.assignment.Run, t.spec.Repository.Name))
	if err := t.checkMachine(ctx); err != nil {
		return err
	}
	if err := t.leaveOutPruned(); err != nil {
		return err
	}
	if t.Config, err = t.withOwnSecrets(t.spec.Pipeline); err != nil {
		return err
	}
	if t.Runner.Sandbox.Off {
		t.Note("There is no sandbox: the job's code has all of your access.")
	}
	if r.assignment.CacheScope != "" {
		t.Note("Whatever its runner had in caches is not here.")
	}
	for i := range r.assignment.Checkouts {
		if err := t.fetchSource(ctx, &r.assignment.Checkouts[i], filepath.Join(dir, fmt.Sprintf("source-%d.git", i))); err != nil {
			return err
		}
	}
	return t.downloadInputs(ctx)
}

func (r *repetition) spec() ci.RunSpec {
	own := r.assignment.Checkouts[0]
	stage := &config.Stage{
		Name: r.recipe.Stage, Timeout: time.Duration(r.assignment.TimeLimit), Image: r.assignment.Image, Secrets: r.recipe.Secrets,
		Reports: r.assignment.Reports, IgnoreLogFailures: r.assignment.IgnoreLogFailures,
	}
	spec := ci.NewRunSpec(ci.Owner{Origin: ci.OriginAdmin}, ci.KindTest, &config.Pipeline{Stages: []*config.Stage{stage}},
		ci.Checkout{Repository: ci.Repository{ID: 1, Name: own.Repository}, BaseBranch: own.BaseBranch, BaseSHA: own.BaseSHA})
	if r.recipe.UsesGPU() {
		stage.GPU, spec.Flavours = &config.GPUNeed{Count: r.recipe.Cards}, []config.Flavour{{Name: r.recipe.Flavour}}
	}
	return spec
}

// checkMachine refuses, before anything large is fetched, a job that could not start.
func (t *execution) checkMachine(ctx context.Context) error {
	recipe, machine := t.repetition.recipe, t.Runner
	if image := t.repetition.assignment.Image; image != "" && machine.Sandbox.Container == "" {
		return fmt.Errorf("the job runs in the image %s; give --container", image)
	}
	if !recipe.UsesGPU() {
		return nil
	}
	flavours := machine.SimulatedGPUs
	if len(flavours) == 0 && machine.Probe != nil {
		flavours = lists.Map(machine.ProbeCards(ctx, "").GPUs, func(card gpu.Card) string { return cmp.Or(machine.Flavour, card.Flavour) })
	}
	if have := len(lists.Filter(flavours, func(name string) bool { return strings.EqualFold(name, recipe.Flavour) })); have < recipe.Cards {
		return fmt.Errorf("%w: the job needs %d of %s, and there are %d. `--as-flavour %[3]s` uses this machine's cards, "+
			"and `--simulate-gpu %[3]s`, once for each card, runs it without any", ErrNoCard, recipe.Cards, recipe.Flavour, have)
	}
	return nil
}

func (r *repetition) archiveOf(input protocol.Input) api.RecipeArchive {
	archive, found := lists.Find(r.recipe.Archives, func(a api.RecipeArchive) bool { return a.Input == input.Attempt })
	archive.Pruned = archive.Pruned || !found
	return archive
}

// leaveOutPruned lets only a shell do without the job's own inputs: its script would fail for another reason.
func (t *execution) leaveOutPruned() error {
	a := &t.repetition.assignment
	pruned := func(input protocol.Input) bool { return t.repetition.archiveOf(input).Pruned }
	if lost, found := lists.Find(a.Inputs, pruned); found {
		problem := "the server no longer has the artifacts of " + lost.Stage
		if t.Shell == nil {
			return errors.New(problem + ", which the job needs; test again for a new job, or give --shell to look around without them")
		}
		t.Note("The shell lacks some files, as " + problem + ".")
		a.Inputs = slices.DeleteFunc(a.Inputs, pruned)
	}
	if a.Baseline != nil && slices.ContainsFunc(a.Baseline.Inputs, pruned) {
		t.Note(fmt.Sprintf("The server no longer has the artifacts of the baseline %s, so the job runs without one.", a.Baseline.Name))
		a.Baseline = &protocol.Baseline{Stages: a.Baseline.Stages}
	}
	return nil
}

func (t *execution) downloadInputs(ctx context.Context) error {
	r := t.repetition
	if err := os.Mkdir(r.archives, 0o700); err != nil {
		return err
	}
	groups := [][]protocol.Input{r.assignment.Inputs}
	if r.assignment.Baseline != nil {
		groups = append(groups, r.assignment.Baseline.Inputs)
	}
	for _, inputs := range groups {
		for i := range inputs {
			t.Note(fmt.Sprintf("Fetching the artifacts of %s (%d bytes).", inputs[i].Stage, inputs[i].Size))
			if err := r.download(ctx, t.Job.Client, &inputs[i]); err != nil {
				return fmt.Errorf("fetching the artifacts of %s: %w", inputs[i].Stage, err)
			}
		}
	}
	return nil
}

// download measures the archive anew, since the API need not send it in the form in which it is stored.
func (r *repetition) download(ctx context.Context, client *api.Client, input *protocol.Input) error {
	archive := r.archiveOf(*input)
	response, err := client.Open(ctx, http.MethodGet, fmt.Sprintf("jobs/%d/artifacts?attempt=%d", archive.Job, archive.Attempt), nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	file, err := os.Create(filepath.Join(r.archives, strconv.FormatInt(input.Attempt, 10)))
	if err != nil {
		return err
	}
	digest := sha256.New()
	input.Size, err = io.Copy(io.MultiWriter(file, digest), response.Body)
	input.SHA256 = hex.EncodeToString(digest.Sum(nil))
	return errors.Join(err, file.Close())
}

// replace turns the local queue's assignment into the server's.
func (r *repetition) replace(local *protocol.Assignment) {
	a := r.assignment
	a.Lease, a.LeaseDuration, a.Cards, a.Secrets, a.CacheScope = local.Lease, local.LeaseDuration, local.Cards, local.Secrets, local.CacheScope
	a.Reports, a.IgnoreLogFailures, a.TimeLimit = local.Reports, local.IgnoreLogFailures, local.TimeLimit
	*local = a
}

func (r *repetition) serveInput(w http.ResponseWriter, request *http.Request) {
	http.ServeFileFS(w, request, os.DirFS(r.archives), request.PathValue(protocol.ParamInput))
}
