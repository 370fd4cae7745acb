package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/agent/gpu"
)

// simulatedCards have an id and a flavour, but no architecture and no memory.
func simulatedCards(flavours []string) []gpu.Card {
	cards := make([]gpu.Card, len(flavours))
	for i, flavour := range flavours {
		cards[i] = gpu.Card{ID: fmt.Sprintf("simulated-%d", i), Flavour: flavour, Brand: brandOf(flavour)}
	}
	return cards
}

func brandOf(flavour string) string {
	if brand, _, _ := strings.Cut(flavour, "_"); brand == gpu.NVIDIA || brand == gpu.AMD {
		return brand
	}
	return ""
}

// asFlavour gives the flavour to cards of its brand that are all alike. The
// server checks their architecture against it.
func asFlavour(cards []gpu.Card, flavour string) ([]gpu.Card, error) {
	if flavour == "" || len(cards) == 0 {
		return cards, nil
	}
	var ofBrand []gpu.Card
	var found []string
	models := map[string]bool{}
	for _, card := range cards {
		found = append(found, card.Flavour)
		if cmp.Or(brandOf(flavour), card.Brand) == card.Brand {
			// A failing card may not even tell its model.
			if card.Problem == "" {
				models[card.Flavour] = true
			}
			card.Flavour = flavour
			ofBrand = append(ofBrand, card)
		}
	}
	if len(ofBrand) == 0 || len(models) > 1 {
		return nil, fmt.Errorf("--flavour %s does not describe this machine's cards: %s", flavour, strings.Join(found, ", "))
	}
	return ofBrand, nil
}

// probes says whether the runner looks for real cards.
func (r *Runner) probes() bool { return r.options.Probe != nil && !r.simulated() }

// findCards makes the first probe. Faulty cards may recover, so only a machine
// that lacks the cards it needs, with nothing wrong, is refused.
func (r *Runner) findCards(ctx context.Context) error {
	if !r.probes() || r.startsWithoutCards() {
		return nil
	}
	r.probeCards(ctx)
	cardless := ctx.Err() == nil && r.capacity.healthy() && r.capacity.cardCount() == 0
	switch {
	case cardless && r.options.Flavour != "":
		return fmt.Errorf("--flavour %s: there is no card for this runner; see `pleasetest runner probe`", r.options.Flavour)
	case cardless && r.options.Slots == 0:
		return errors.New("with no slot and no card this runner could take no job; see `pleasetest runner probe`")
	}
	return nil
}

// probeCards probes the whole machine, and offers what it finds.
func (r *Runner) probeCards(ctx context.Context) {
	drains := r.probing.drains.Load()
	report := r.probe(ctx, "")
	// What this probe saw may be older than a fault that a job's probe has found since.
	if ctx.Err() != nil || r.probing.drains.Load() != drains {
		return
	}
	// Once cards of this flavour have been found, other cards must not be renamed to it when those are lost.
	isNamed := func(card gpu.Card) bool { return card.Flavour == r.options.Flavour }
	if r.flavourFound = r.flavourFound || slices.ContainsFunc(report.GPUs, isNamed); r.flavourFound {
		report.GPUs = slices.DeleteFunc(report.GPUs, func(card gpu.Card) bool { return !isNamed(card) })
	}
	var err error
	if report.GPUs, err = asFlavour(report.GPUs, r.options.Flavour); err != nil {
		report.Problems = append(report.Problems, err.Error())
	}
	for i, card := range report.GPUs {
		if err := r.locks.hold(card); err != nil {
			report.GPUs[i].Problem = err.Error()
		}
	}
	if !r.capacity.update(report) {
		return
	}
	for _, card := range report.GPUs {
		if log := r.log.With(zap.String("card", card.ID), zap.String("flavour", card.Flavour)); card.Problem == "" {
			log.Info("card is fit")
		} else {
			log.Warn("card is drained", zap.String("problem", card.Problem))
		}
	}
	if len(report.Problems) > 0 {
		r.log.Warn("the probe found problems", zap.Strings("problems", report.Problems))
	}
}

// watchCards probes until ctx ends, and sooner while something is wrong.
func (r *Runner) watchCards(ctx context.Context) {
	if r.startsWithoutCards() {
		r.probeCards(ctx)
	}
	close(r.probing.done)
	again := backoff{first: r.timing.firstProbe, last: r.timing.probe}
	for r.probes() {
		pause := r.timing.probe
		if r.capacity.healthy() {
			again.reset()
		} else {
			pause = again.next()
		}
		select {
		case <-ctx.Done():
			return
		case <-r.cardFailed:
		case <-time.After(pause):
			r.probeCards(ctx)
		}
	}
}

// checkCards probes the cards that a job is about to get, and drains those that fail.
func (r *Runner) checkCards(ctx context.Context, cards []gpu.Card) error {
	if !r.probes() || len(cards) == 0 {
		return nil
	}
	brand := cards[0].Brand
	if slices.ContainsFunc(cards, func(card gpu.Card) bool { return card.Brand != brand }) {
		brand = ""
	}
	report := r.probe(ctx, brand)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	var failures []error
	for _, card := range cards {
		if problem := report.ProblemWith(card); problem != "" {
			r.log.Warn("card is drained", zap.String("card", card.ID), zap.String("problem", problem))
			r.probing.drains.Add(1)
			r.capacity.drain(card.ID, problem)
			failures = append(failures, &unfitError{card.ID, problem})
			wake(r.cardFailed)
		}
	}
	return errors.Join(failures...)
}

// unfitError keeps a job from starting, through no fault of its own.
type unfitError struct{ card, problem string }

func (e *unfitError) Error() string { return fmt.Sprintf("card %s is unfit: %s", e.card, e.problem) }
