package checkout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/text/digest"
)

// The refs that save a mirror's commits from garbage collection.
const (
	branchPins = "refs/pinned/branch/"
	pullPins   = "refs/pinned/pull/"
	// submodulePins end in the Unix time of the fetch, a slash and the commit.
	submodulePins = "refs/pinned/submodule/"
	// remoteBranches are kept only of a server that hands out no commit by its id.
	remoteBranches = "refs/pinned/heads/"
)

// pin is a commit that a job needs.
type pin struct {
	sha string
	// source is a remote ref that should lead to it.
	source string
	// keepRef is the mirror's ref for it.
	keepRef string
}

func pinsOf(spec protocol.Checkout) []pin {
	pins := []pin{{spec.BaseSHA, "refs/heads/" + spec.BaseBranch, branchPins + digest.Of(spec.BaseBranch)}}
	for _, head := range spec.Heads {
		pins = append(pins, pin{head.SHA, fmt.Sprintf("refs/pull/%d/head", head.PullRequest), pullPins + strconv.Itoa(head.PullRequest)})
	}
	return pins
}

// obtainPins brings a checkout's commits into the mirror, and drops those of closed pull requests.
func (m *mirror) obtainPins(ctx context.Context, from remote, spec protocol.Checkout, logf func(string, ...any)) error {
	return m.locked(ctx, func() error {
		pins := pinsOf(spec)
		for _, p := range pins {
			if m.refs[p.keepRef] == p.sha {
				continue
			}
			if err := m.change(ctx, func() error { return m.obtain(ctx, from, p, logf) }); err != nil {
				return err
			}
		}
		return m.drop(ctx, func(ref string) bool {
			number, err := strconv.Atoi(strings.TrimPrefix(ref, pullPins))
			return err == nil && spec.OpenPullRequests != nil && !slices.Contains(spec.OpenPullRequests, number) &&
				!slices.ContainsFunc(pins, func(p pin) bool { return p.keepRef == ref })
		})
	})
}

func (m *mirror) obtain(ctx context.Context, from remote, p pin, logf func(string, ...any)) error {
	if m.has(ctx, p.sha) {
		return m.run(ctx, "update-ref", p.keepRef, p.sha)
	}
	logf("Fetching %s (%s) from %s", p.sha, p.source, from.name)
	err := from.fetch(ctx, m.dir, "+"+p.sha+":"+p.keepRef)
	if err == nil {
		return nil
	}
	// Not every server hands out a commit by its id.
	if !IsOutage(err) && refusalOf(err) == 0 {
		err = from.fetch(ctx, m.dir, "+"+p.source+":"+p.keepRef)
	}
	if err != nil {
		return fmt.Errorf("commit %s could not be fetched: %w", p.sha, err)
	}
	if !m.has(ctx, p.sha) {
		return from.failed(fmt.Errorf("commit %s could not be fetched, and %s no longer leads to it", p.sha, p.source), false)
	}
	return nil
}

// obtainSubmodule brings a submodule's commit into the mirror, and drops the others that were fetched long ago.
func (m *mirror) obtainSubmodule(ctx context.Context, from remote, sha string, logf func(string, ...any)) error {
	return m.locked(ctx, func() error {
		pinned := func(ref string) bool { return strings.HasPrefix(ref, submodulePins) && m.refs[ref] == sha }
		if !slices.ContainsFunc(slices.Collect(maps.Keys(m.refs)), pinned) {
			if err := m.change(ctx, func() error { return m.obtainCommit(ctx, from, sha, logf) }); err != nil {
				return err
			}
		}
		return m.drop(ctx, func(ref string) bool {
			fetched, _, _ := strings.Cut(strings.TrimPrefix(ref, submodulePins), "/")
			seconds, err := strconv.ParseInt(fetched, 10, 64)
			return err == nil && !pinned(ref) && time.Since(time.Unix(seconds, 0)) > keepUnused
		})
	})
}

// obtainCommit blames the commit only when the remote has said that it lacks it.
func (m *mirror) obtainCommit(ctx context.Context, from remote, sha string, logf func(string, ...any)) error {
	if !m.has(ctx, sha) {
		logf("Fetching %s from %s", sha, from.name)
		err := from.fetch(ctx, m.dir, sha)
		if gitSaid(err, "does not allow request for unadvertised object") {
			err = from.fetch(ctx, m.dir, "+refs/heads/*:"+remoteBranches+"*", "+"+tagRefs+"*:"+tagRefs+"*")
		}
		if err != nil && !gitSaid(err, "not our ref") {
			return err
		}
		if !m.has(ctx, sha) {
			return errors.Join(ctx.Err(), faultf("%s has no commit %s; has it been pushed?", from.name, sha))
		}
	}
	return m.run(ctx, "update-ref", fmt.Sprintf("%s%d/%s", submodulePins, time.Now().Unix(), sha), sha)
}

func gitSaid(err error, words string) bool {
	failure, ok := errors.AsType[*gitError](err)
	return ok && strings.Contains(failure.output, words)
}

// has reports whether the commit is here with its whole history. An interrupted
// fetch can leave the commit alone.
func (m *mirror) has(ctx context.Context, sha string) bool {
	return m.run(ctx, "rev-list", "--quiet", "--objects", sha+"^{commit}", "--not", "--all", "--") == nil
}

// drop deletes refs, and leaves their objects to Tidy.
func (m *mirror) drop(ctx context.Context, unwanted func(ref string) bool) error {
	refs := slices.DeleteFunc(slices.Collect(maps.Keys(m.refs)), func(ref string) bool { return !unwanted(ref) })
	if len(refs) == 0 {
		return nil
	}
	return m.change(ctx, func() error {
		err := os.WriteFile(filepath.Join(m.dir, garbageMark), nil, 0o600)
		for i := 0; i < len(refs) && err == nil; i++ {
			err = m.run(ctx, "update-ref", "-d", refs[i])
		}
		return err
	})
}
