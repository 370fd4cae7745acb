package queue

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// Limits on what a runner says of itself.
const (
	maxNameBytes = 200
	maxTags      = 100
	maxCards     = 256
	maxReleased  = 4 * maxCards
	// maxFacts bounds the entries of its environment, and its problems.
	maxFacts = 64
)

// Handler serves the runner protocol. Mount it at protocol.Prefix, with the path
// left whole. Its polls last up to protocol.MaxWait, and transfers as long as they need.
func (q *Queue) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle(protocol.RouteClaim, q.route(RoleRunner, q.serveClaim))
	mux.Handle(protocol.RouteRenew, q.attemptRoute(q.serveRenew))
	mux.Handle(protocol.RouteLog, q.attemptRoute(q.serveLog))
	mux.Handle(protocol.RouteFinish, q.attemptRoute(q.serveFinish))
	mux.Handle(protocol.RouteArtifacts, q.attemptRoute(q.serveArtifacts))
	mux.Handle(protocol.RouteResults, q.attemptRoute(q.serveResults))
	mux.Handle(protocol.RouteInput, q.attemptRoute(q.serveInput))
	mux.Handle(protocol.RouteAccess, q.attemptRoute(q.serveAccess))
	mux.Handle(protocol.RouteUpcomingInput, q.route(RoleRunner, q.serveUpcomingInput))
	mux.Handle(protocol.RouteCache, q.attemptRoute(q.serveCache))
	mux.Handle(protocol.RouteSeed, q.attemptRoute(q.serveSeed))
	mux.Handle(protocol.RouteUpcomingSeed, q.route(RoleRunner, q.serveUpcomingSeed))
	mux.Handle(protocol.RouteUpcomingAccess, q.route(RoleRunner, q.serveUpcomingAccess))
	mux.Handle(protocol.RouteDemand, q.route(RoleLauncher, q.serveDemand))
	mux.Handle(protocol.RouteTicket, q.route(RoleLauncher, q.serveTicket))
	mux.Handle(protocol.RouteWithdraw, q.route(RoleLauncher, q.serveWithdraw))
	return mux
}

// route checks the token before any of the body is read.
func (q *Queue) route(role Role, serve func(http.ResponseWriter, *http.Request, caller) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		from, err := q.authenticateRequest(r, role)
		if err == nil {
			err = serve(w, r, from)
		}
		if err == nil {
			return
		}
		if !protocol.Permanent(err) && !errors.Is(err, errStopping) && !errors.Is(err, errSendAgain) && r.Context().Err() == nil {
			q.log.Error("cannot answer a runner", zap.String("route", r.Pattern), zap.String("token", from.name), zap.Error(err))
		}
		protocol.WriteError(w, err)
	}
}

// attemptRoute is route for a runner's request about one attempt.
func (q *Queue) attemptRoute(serve func(http.ResponseWriter, *http.Request, caller, protocol.Lease) error) http.HandlerFunc {
	return q.route(RoleRunner, func(w http.ResponseWriter, r *http.Request, from caller) error {
		lease, err := protocol.ReadLease(r)
		if err != nil {
			return err
		}
		return serve(w, r, from, lease)
	})
}

func (q *Queue) serveClaim(w http.ResponseWriter, r *http.Request, from caller) error {
	claim, err := protocol.ReadMessage[protocol.Claim](r)
	if err != nil {
		return err
	}
	if err := checkClaim(&claim); err != nil {
		return fmt.Errorf("%w: %w", protocol.ErrBadRequest, err)
	}
	verifyCards(claim.Cards, q.config().GPUs)
	result, err := q.awaitJob(r.Context(), from, claim)
	if err != nil {
		return err
	}
	if result.preparations != nil {
		protocol.WriteMessage(w, protocol.Answer{Upcoming: q.upcoming(r.Context(), result.preparations)})
		return nil
	}
	var assignment *protocol.Assignment
	if result.job != nil {
		if assignment, err = q.assign(r.Context(), from, result.job); err != nil {
			return err
		}
	}
	if assignment != nil && !claim.Zstd {
		if assignment, err = q.withGzipInputs(r.Context(), from, result.job, assignment); err != nil {
			return err
		}
	}
	if assignment == nil {
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	q.log.Info("job handed out", zap.Int64("run", assignment.Run), zap.String("stage", assignment.Stage),
		zap.String("flavour", assignment.Flavour), zap.Int64("attempt", assignment.Attempt), zap.String("runner", claim.Runner))
	protocol.WriteMessage(w, *assignment)
	return nil
}

// checkClaim refuses a claim whose names are unfit, and trims its free text.
func checkClaim(claim *protocol.Claim) error {
	if len(claim.Tags) > maxTags || len(claim.Cards) > maxCards {
		return fmt.Errorf("a runner can have at most %d tags and %d cards", maxTags, maxCards)
	}
	if claim.Prepares < 0 || max(claim.Prepares, len(claim.Prepared)) > protocol.MaxPrepared || len(claim.Released) > maxReleased {
		return fmt.Errorf("a runner can prepare 0 to %d jobs, and have at most %d that gave their cards back", protocol.MaxPrepared, maxReleased)
	}
	problems := []error{checkName("runner", claim.Runner), checkName("session", claim.Session), checkName("key", claim.Key)}
	for _, tag := range claim.Tags {
		problems = append(problems, checkName("a tag", tag))
	}
	claim.Version = safetext.OneLine(claim.Version, maxNameBytes)
	trimFacts(claim)
	seen := map[string]bool{}
	for i := range claim.Cards {
		card := &claim.Cards[i]
		problems = append(problems, checkName("a card's id", card.ID))
		if seen[card.ID] {
			problems = append(problems, fmt.Errorf("two cards have the id %.60q", card.ID))
		}
		seen[card.ID] = true
		for _, text := range []*string{&card.Flavour, &card.Brand, &card.Architecture, &card.Group} {
			*text = safetext.OneLine(*text, maxNameBytes)
		}
		if card.Problem != "" {
			card.Problem = cmp.Or(safetext.OneLine(card.Problem, protocol.MaxDetailBytes), "no reason given")
		}
	}
	return errors.Join(problems...)
}

func trimFacts(claim *protocol.Claim) {
	names := slices.Sorted(maps.Keys(claim.Environment))
	environment := map[string]string{}
	for _, name := range names[:min(len(names), maxFacts)] {
		environment[safetext.OneLine(name, maxNameBytes)] = safetext.OneLine(claim.Environment[name], protocol.MaxDetailBytes)
	}
	claim.Environment, claim.Problems = environment, claim.Problems[:min(len(claim.Problems), maxFacts)]
	for i, problem := range claim.Problems {
		claim.Problems[i] = safetext.OneLine(problem, protocol.MaxDetailBytes)
	}
	claim.Unlimited = claim.Unlimited[:min(len(claim.Unlimited), maxFacts)]
	for i, u := range claim.Unlimited {
		claim.Unlimited[i] = protocol.Unlimited{Problem: safetext.OneLine(u.Problem, protocol.MaxDetailBytes), Fix: safetext.OneLine(u.Fix, protocol.MaxDetailBytes)}
	}
}

func checkName(what, name string) error {
	if name == "" || name != safetext.OneLine(name, maxNameBytes) {
		return fmt.Errorf("%s must be one line of 1 to %d bytes, not %.60q", what, maxNameBytes, name)
	}
	return nil
}

func (q *Queue) serveRenew(w http.ResponseWriter, r *http.Request, from caller, lease protocol.Lease) error {
	request, err := protocol.ReadMessage[protocol.Renew](r)
	if err != nil {
		return err
	}
	renewal, err := q.renew(r.Context(), from, lease, time.Duration(request.Wait))
	if err == nil {
		protocol.WriteMessage(w, renewal)
	}
	return err
}

func (q *Queue) serveLog(w http.ResponseWriter, r *http.Request, from caller, lease protocol.Lease) error {
	offset, chunk, err := protocol.ReadLogChunk(r)
	if err != nil {
		return err
	}
	state, err := q.takeLog(r.Context(), from, lease, offset, chunk)
	if err == nil {
		protocol.WriteMessage(w, state)
	}
	return err
}

func (q *Queue) serveFinish(w http.ResponseWriter, r *http.Request, from caller, lease protocol.Lease) error {
	result, err := protocol.ReadMessage[protocol.Result](r)
	if err != nil {
		return err
	}
	if !result.Outcome.Valid() {
		return fmt.Errorf("%w: %.40q is not an outcome", protocol.ErrBadRequest, result.Outcome)
	}
	if err := q.finish(r.Context(), from, lease, result); err != nil {
		return err
	}
	q.log.Info("job reported", zap.Int64("attempt", lease.Attempt), zap.String("outcome", string(result.Outcome)))
	w.WriteHeader(http.StatusNoContent)
	return nil
}
