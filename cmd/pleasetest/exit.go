package main

import (
	"strconv"

	"github.com/pleasetest/pleasetest/internal/ci"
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

// exitFor takes the state of a run's verdict. It is nil only for a run that passed.
func exitFor(state string) error {
	switch ci.Outcome(state) {
	case ci.OutcomePassed:
		return nil
	case ci.OutcomeNoRunner:
		return exitNotRun
	}
	return exitFailed
}
