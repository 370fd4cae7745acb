package main

import (
	"strconv"

	"github.com/pleasetest/pleasetest/internal/server/queue"
)

// exitCode ends the program when a command has already said why.
type exitCode int

const (
	exitFailed exitCode = 1
	// exitNotRun says that nothing failed, but a required job had no runner.
	exitNotRun exitCode = 3
	// exitInterrupted is what shells give for Ctrl-C.
	exitInterrupted exitCode = 130
)

func (c exitCode) Error() string { return "exit code " + strconv.Itoa(int(c)) }

// verdictOf is nil only for a run that passed.
func verdictOf(outcome queue.Outcome) error {
	switch outcome {
	case queue.OutcomePassed:
		return nil
	case queue.OutcomeNoRunner:
		return exitNotRun
	}
	return exitFailed
}
