package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/agent/gpu"
	"github.com/pleasetest/pleasetest/internal/agent/runner"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/sim/playground"
	"github.com/pleasetest/pleasetest/internal/sim/standin"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const (
	// workingTree cannot be the name of a branch.
	workingTree = "working tree"
	maxBranches = 10
	// narrationInterval leaves the machine to the build.
	narrationInterval = 500 * time.Millisecond
)

// Project is the user's own checkout and configuration, to play on in place of the demo's.
type Project struct {
	// Dir is the root of the checkout.
	Dir                string
	Config             *config.Config
	Repository, Branch string
	// Runner is about the machine, as for a local run.
	Runner runner.Options
}

// ownProject is a Project in play.
type ownProject struct {
	Project
	files  *standin.Project
	policy *config.Repository
	repo   *fakegithub.Repo
	// base is the commit that the branch started at. madeUp says that the checkout has no history to give it.
	base   string
	madeUp bool
}

// useProject fills the stand-in from the user's checkout and configuration.
func (w *world) useProject(ctx context.Context) (err error) {
	p := w.own
	if w.config, err = standin.WithoutCMSBot(p.Config.Source()); err != nil {
		return err
	}
	for i, secret := range w.config.Secrets {
		if w.config.Secrets[i], err = standin.Secret(secret, w.dir); err != nil {
			return err
		}
	}
	p.policy = w.config.Repository(p.Repository)
	if branch := p.policy.Branch(p.Branch); branch == nil || !branch.TakesPullRequests() {
		return fmt.Errorf("the configuration takes no pull requests on %s; give another --branch", p.Branch)
	}
	if p.files, err = standin.OpenProject(ctx, p.Dir, p.Repository); err != nil {
		return err
	}
	w.onClose(p.files.Close)
	history, err := p.baseHistory(ctx)
	if err != nil {
		return err
	}
	if err := w.startGitHub(standin.AppSlug(p.policy)); err != nil {
		return err
	}
	stage := standin.GitHub{Server: w.github, Config: w.config}
	if w.repo, err = stage.CreateRepo(p.Repository, fakegithub.RepoOptions{DefaultBranch: p.Branch, History: &history}); err != nil {
		return err
	}
	p.repo = w.repo
	beside := stage.BuiltBeside(p.policy, true)
	if err := stage.AddBranches(beside); err != nil {
		return err
	}
	stage.AddPeople(p.policy)
	w.roles = p.castRoles(w.github)
	stage.Install(append(lists.Map(beside, func(b config.RepositoryBranch) string { return b.Repository }), p.Repository))
	return nil
}

// baseHistory is that of the branch, or else of what is checked out. What is not committed is left to a pull request.
func (p *ownProject) baseHistory(ctx context.Context) (history fakegithub.History, err error) {
	if _, err := p.files.Snapshot(ctx); err != nil {
		return history, err
	}
	head, files := p.files.Tree.Head(ctx)
	if files == "" {
		return history, errors.New("the checkout has no commit yet; make one first")
	}
	p.base = cmp.Or(p.files.Tree.Tip(ctx, p.Branch), head)
	if p.madeUp = p.base == ""; p.madeUp {
		if p.base, err = p.files.Git(ctx, "commit-tree", "--no-gpg-sign", "-m", "The last commit", files); err != nil {
			return history, err
		}
	}
	return p.files.History(ctx, p.base)
}

// Sources are the working tree, and the branches that were ahead of the base when they were last changed.
func (p *ownProject) Sources(ctx context.Context) []playground.Change {
	sources := []playground.Change{{ID: workingTree, Title: "Your working tree", Effect: "Its files as they are now, committed or not."}}
	if p.madeUp {
		return sources
	}
	branches := p.files.Tree.BranchesAhead(ctx, p.base)
	for _, name := range branches[:min(len(branches), maxBranches)] {
		sources = append(sources, playground.Change{ID: name, Title: "Your branch " + name, Effect: "Its last commit."})
	}
	return sources
}

func (p *ownProject) Import(ctx context.Context, id string) (commit string, err error) {
	if id != workingTree {
		commit = p.files.Tree.Tip(ctx, id)
	} else if commit, err = p.files.Snapshot(ctx); err == nil && p.madeUp {
		commit, err = p.files.Git(ctx, "commit-tree", "--no-gpg-sign", "-m", "The working tree", "-p", p.base, commit+"^{tree}")
	}
	if err != nil {
		return "", err
	}
	history, err := p.files.History(ctx, commit)
	if err != nil {
		return "", err
	}
	return commit, p.repo.Import(history)
}

// fleet is a runner with this machine's cards, and another that simulates the flavours which it lacks.
func (p *ownProject) fleet(ctx context.Context, w *world) []runner.Options {
	local := p.Runner
	local.Name, local.SimulatedGPUs, local.Local = "local", nil, p.files.Supply(p.Repository)
	local.Sandbox.Hidden = append(slices.Clone(local.Sandbox.Hidden), filepath.Join(w.dir, "data"))
	tags, cards := standin.Demands(w.config)
	local.Tags = tags

	simulated := local
	simulated.Name, simulated.Slots, simulated.Probe, simulated.Flavour = "simulated", 0, nil, ""
	var present []string
	if len(p.Runner.SimulatedGPUs) == 0 && local.Probe != nil && len(w.config.GPUs.Flavours) > 0 {
		present = lists.Map(local.ProbeCards(ctx, "").GPUs, func(card gpu.Card) string { return cmp.Or(local.Flavour, card.Flavour) })
	}
	if len(present) == 0 {
		local.Probe, local.Flavour = nil, ""
	}
	for _, flavour := range w.config.GPUs.Flavours {
		if !slices.Contains(present, flavour.Name) {
			simulated.SimulatedGPUs = append(simulated.SimulatedGPUs, slices.Repeat([]string{flavour.Name}, cards)...)
		}
	}
	if local.Sandbox.Off {
		// A build tree holds its own path.
		local.Workspace = filepath.Join(w.dir, "workspace")
	}
	if len(simulated.SimulatedGPUs) == 0 {
		return []runner.Options{local}
	}
	return []runner.Options{local, simulated}
}

// triggerBuilds gives a branch's pull requests a baseline. A build that follows merges starts by itself.
func (w *world) triggerBuilds(ctx context.Context, repository, branch string) error {
	definitions := lists.Filter(w.config.IntegrationBuilds, func(d *config.IntegrationBuild) bool {
		return !d.AfterMerge && d.Builds(repository, branch)
	})
	return w.store.Write(ctx, func(tx *store.Tx) error {
		_, err := ib.Trigger(tx, definitions, "demo")
		return err
	})
}

// host invites the user, and tells what happens until ctx ends.
func host(ctx context.Context, w *world, n *narrator) error {
	if err := w.triggerBuilds(ctx, w.own.Repository, w.own.Branch); err != nil {
		return err
	}
	token, err := w.queue.CreateToken(ctx, queue.TokenSpec{Name: "you", Role: queue.RoleAdmin})
	if err != nil {
		return err
	}
	n.introduceProject(token)
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-w.failed:
			return err
		case <-time.After(narrationInterval):
		}
		if err := n.catchUp(ctx); err != nil {
			return err
		}
	}
}

func (n *narrator) introduceProject(adminToken string) {
	p := n.world.own
	n.out.line("%s: your checkout %s, with %s at %.7s\n", n.out.paint(bold, "pleasetest demo"), p.Dir, p.Branch, p.base)
	n.out.line("  server   %s, on SQLite", n.world.url)
	n.out.line("  GitHub   %s, a stand-in with the repository %s", n.world.github.URL(), p.Repository)
	n.out.line("  runners  %s", strings.Join(n.world.runners, ", "))
	n.out.line("\n  The jobs are real. Your checkout is only read, nothing is sent to GitHub, and secrets are made up.")
	hasImage := func(pipeline *config.Pipeline) bool {
		return slices.ContainsFunc(pipeline.Stages, func(s *config.Stage) bool { return s.Image != "" })
	}
	if p.Runner.Sandbox.Container == "" && slices.ContainsFunc(n.world.config.Pipelines(), hasImage) {
		n.out.line("  %s", n.out.paint(yellow, "A stage that names an image finds no runner without --container."))
	}
	n.out.line("\n  Play at  %s\n", n.out.paint(bold+";"+cyan, n.world.github.URL()+"/"+p.Repository))
	n.out.line("  Open a pull request from your working tree or a branch, test it, sign it and merge it.")
	n.out.line("  To repeat a job as its page says, first: export PLEASETEST_ADMIN_TOKEN=%s", adminToken)
	n.out.line("  Ctrl-C stops the demo and removes its files.\n")
}
