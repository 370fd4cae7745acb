package ib

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Trigger asks for a build of each definition now. Such a build is never skipped.
// It waits until a server has pinned its commits.
func Trigger(tx *store.Tx, definitions []*config.IntegrationBuild, requester string) ([]Build, error) {
	if err := lockSeries(tx, definitions); err != nil {
		return nil, err
	}
	a := newAsking(tx, Triggered, requester)
	var builds []Build
	for _, d := range definitions {
		id, err := a.add(d, time.Time{})
		if err != nil {
			return nil, err
		}
		build, err := ByID(tx, id)
		if err != nil {
			return nil, err
		}
		builds = append(builds, build)
	}
	return builds, nil
}

// Move is news of one of a definition's branches.
type Move struct {
	Definition *config.IntegrationBuild
	// Position is that of the branch among the definition's Branches and then its With.
	Position int
	// SHA is where the branch was seen, or empty if it is gone.
	SHA string
	// Pushed is set for a push, which may be newer than what a waiting build is pinning.
	Pushed bool
}

// AfterMoves asks for a build of each definition whose last one has another commit.
func AfterMoves(tx *store.Tx, moves []Move) error {
	definitions := lists.Map(moves, func(m Move) *config.IntegrationBuild { return m.Definition })
	if err := lockSeries(tx, definitions); err != nil {
		return err
	}
	a, asked := newAsking(tx, Merged, ""), map[*config.IntegrationBuild]bool{}
	for _, m := range moves {
		d := m.Definition
		last, err := LastStarted(tx, SeriesOf(d), d.Target.Arch)
		if err != nil {
			return err
		}
		waiting, err := waitingOf(tx, d)
		if err != nil {
			return err
		}
		built := m.Position < len(last.Commits) && last.Commits[m.Position].SHA == m.SHA
		if asked[d] || built || len(waiting) > 0 && !m.Pushed {
			continue
		}
		asked[d] = true
		if _, err := a.add(d, time.Time{}); err != nil {
			return err
		}
	}
	return nil
}

// clockOf names a schedule. Any change to it starts a new clock, which has missed nothing.
// The name is stored data, so it has the repository only where an earlier definition has the very same.
func clockOf(cfg *config.Config, d *config.IntegrationBuild) string {
	clock := plainClockOf(d)
	isSame := func(other *config.IntegrationBuild) bool { return plainClockOf(other) == clock }
	if slices.ContainsFunc(cfg.IntegrationBuilds[:slices.Index(cfg.IntegrationBuilds, d)], isSame) {
		return clock + " " + d.Repository()
	}
	return clock
}

func plainClockOf(d *config.IntegrationBuild) string {
	return fmt.Sprintf("%q %q %s %s", d.Name, d.Target.Arch, d.Zone, strings.Join(d.Schedule, ";"))
}

// dueSlot is a schedule that must be served: a new one, whose slot is zero, or one whose time has come.
type dueSlot struct {
	definition *config.IntegrationBuild
	slot       time.Time
	// ahead means that it was last served at a time that has not come.
	ahead bool
}

// servedUntil does not believe a time that has not come, which a wrong clock left. It goes on from the last slot that has.
func servedUntil(tx *store.Tx, d *config.IntegrationBuild, stored time.Time) (time.Time, error) {
	if stored.Sub(tx.Now()) <= grace {
		return stored, nil
	}
	last, err := tx.LastIBSlot(SeriesOf(d), d.Target.Arch)
	return cmp.Or(last, tx.Now()), err
}

func dueSlots(tx *store.Tx, cfg *config.Config) (due []dueSlot, err error) {
	clocks, err := tx.IBClocks()
	for _, d := range cfg.IntegrationBuilds {
		if len(d.Schedule) == 0 {
			continue
		}
		stored, known := clocks[clockOf(cfg, d)]
		if !known {
			due = append(due, dueSlot{definition: d})
			continue
		}
		until, err := servedUntil(tx, d, stored)
		if err != nil {
			return nil, err
		}
		if s := (dueSlot{d, ScheduleOf(d).Newest(until, tx.Now()), until.Before(stored)}); s.ahead || !s.slot.IsZero() {
			due = append(due, s)
		}
	}
	return due, err
}

// SlotsDue tells, without writing, whether FireSlots has anything to do.
func SlotsDue(tx *store.Tx, cfg *config.Config) (bool, error) {
	due, err := dueSlots(tx, cfg)
	return len(due) > 0, err
}

// FireSlots asks for the newest slot of each schedule that has not been served.
// A slot's row is unique, so any number of replicas may call it.
func FireSlots(tx *store.Tx, cfg *config.Config) error {
	due, err := dueSlots(tx, cfg)
	if err != nil {
		return err
	}
	definitions := lists.Map(due, func(s dueSlot) *config.IntegrationBuild { return s.definition })
	if err := lockSeries(tx, definitions); err != nil {
		return err
	}
	a := newAsking(tx, Scheduled, "")
	for _, s := range due {
		if s.ahead {
			if err := errors.Join(tx.FreeFutureIBSlots(), tx.DropIBClock(clockOf(cfg, s.definition))); err != nil {
				return err
			}
		}
		if !s.slot.IsZero() {
			if _, err := a.add(s.definition, s.slot); err != nil && !errors.Is(err, store.ErrExists) {
				return err
			}
		}
		if err := tx.AdvanceIBClock(clockOf(cfg, s.definition)); err != nil {
			return err
		}
	}
	return nil
}

// ApplyConfig drops the clocks that a configuration does not have, so that a schedule which comes back
// has missed nothing. It also gives a repository to the builds that an older schema stored without one.
func ApplyConfig(tx *store.Tx, cfg *config.Config) error {
	clocks, err := tx.IBClocks()
	for _, d := range cfg.IntegrationBuilds {
		delete(clocks, clockOf(cfg, d))
		if !HasNamesake(d, cfg.IntegrationBuilds) {
			err = errors.Join(err, tx.AssignIBs(SeriesOf(d), d.Target.Arch))
		}
	}
	for _, schedule := range slices.Sorted(maps.Keys(clocks)) {
		err = errors.Join(err, tx.DropIBClock(schedule))
	}
	return err
}

// lockSeries takes the locks in one order, so that replicas do not deadlock.
func lockSeries(tx *store.Tx, definitions []*config.IntegrationBuild) (err error) {
	order := func(a, b *config.IntegrationBuild) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Repository(), b.Repository()))
	}
	for _, d := range slices.SortedFunc(slices.Values(definitions), order) {
		err = errors.Join(err, tx.WakeSeries(SeriesOf(d)))
	}
	return err
}

// asking adds builds to locked series. Those that it adds for one repository and minute share a name.
type asking struct {
	tx        *store.Tx
	cause     Cause
	requester string
	// names holds the free name that was found for each repository and plain name.
	names map[[2]string]string
}

func newAsking(tx *store.Tx, cause Cause, requester string) *asking {
	return &asking{tx: tx, cause: cause, requester: requester, names: map[[2]string]string{}}
}

// add returns store.ErrExists for a slot that has fired.
func (a *asking) add(d *config.IntegrationBuild, slot time.Time) (int64, error) {
	at := slot
	if at.IsZero() {
		at = a.tx.Now()
	}
	name, err := a.freeName(d.Repository(), nameAt(d, at))
	if err != nil {
		return 0, err
	}
	earlier, err := waitingOf(a.tx, d)
	if err != nil {
		return 0, err
	}
	id, err := a.tx.AddIB(store.IB{
		Series: SeriesOf(d), Name: name, Release: d.Target.Release, Arch: d.Target.Arch, Cause: string(a.cause), Requester: a.requester, Slot: slot,
	})
	for _, old := range earlier {
		// Both would pin the same commits.
		if err == nil && a.cause != Triggered && Cause(old.Cause) == a.cause {
			reason := "replaced by " + name + " before it could start"
			if old.Detail != "" {
				reason += ": " + old.Detail
			}
			err = Skip(a.tx, old.ID, reason)
		}
	}
	return id, err
}

// freeName numbers the later builds of one minute.
func (a *asking) freeName(repository, plain string) (string, error) {
	key := [2]string{repository, plain}
	for n, name := 1, plain; a.names[key] == ""; n, name = n+1, fmt.Sprintf("%s-%d", plain, n+1) {
		taken, err := a.tx.IBsNamed(repository, name)
		if err != nil {
			return "", err
		}
		if len(taken) == 0 {
			a.names[key] = name
		}
	}
	return a.names[key], nil
}

func waitingOf(tx *store.Tx, d *config.IntegrationBuild) ([]store.IB, error) {
	pending, err := tx.PendingIBs(SeriesOf(d))
	return slices.DeleteFunc(pending, func(b store.IB) bool { return b.RunID != 0 || b.Arch != d.Target.Arch }), err
}
