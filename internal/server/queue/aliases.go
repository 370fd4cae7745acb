package queue

import "github.com/pleasetest/pleasetest/internal/ci"

// Other names for the types of package ci.
type (
	Outcome    = ci.Outcome
	State      = ci.State
	Kind       = ci.Kind
	Repository = ci.Repository
	Checkout   = ci.Checkout
	Head       = ci.Head
	RunSpec    = ci.RunSpec
	Run        = ci.Run
	Job        = ci.Job
	External   = ci.External
)

// Other names for the constants of package ci.
const (
	OutcomePassed     = ci.OutcomePassed
	OutcomeFailed     = ci.OutcomeFailed
	OutcomeTimedOut   = ci.OutcomeTimedOut
	OutcomeCancelled  = ci.OutcomeCancelled
	OutcomeConflict   = ci.OutcomeConflict
	OutcomeInfraError = ci.OutcomeInfraError
	OutcomeNoRunner   = ci.OutcomeNoRunner
	OutcomeSkipped    = ci.OutcomeSkipped
	StateWaiting      = ci.StateWaiting
	StateQueued       = ci.StateQueued
	StateRunning      = ci.StateRunning
	StateEnded        = ci.StateEnded
	KindTest          = ci.KindTest
	KindBuild         = ci.KindBuild
	KindPrecheck      = ci.KindPrecheck
	VariableIB        = ci.VariableIB
)
