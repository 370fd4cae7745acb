package cmsbot

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
)

// releaseFlavour finds ASAN in CMSSW_15_1_ASAN_X, and in that queue's integration builds.
var releaseFlavour = regexp.MustCompile(`_\d+_\d+_[A-Za-z]\w*?_X(_|$)`)

// Request is what a run was asked for.
type Request struct {
	Build bool
	// Target is Asked, completed from the branch.
	Target, Asked config.Target
	// OtherArchs are those of the pull request's other requests.
	OtherArchs []string
}

// RunFor finds the latest run that answers a request. Where the request left the architecture
// to the scheduler, which may know better than the branch, another one can stand in.
func (s Statuses) RunFor(request Request) (run Run, found bool) {
	for _, candidate := range slices.Backward(s.Runs) {
		if candidate.Build != request.Build || !candidate.isOf(request.Target.Release) {
			continue
		}
		if candidate.Arch == request.Target.Arch {
			return candidate, true
		}
		usual := candidate.Marker != Optional || request.Asked.Release != "" || request.Target.Arch == ""
		if !found && usual && request.Asked.Arch == "" && !slices.Contains(request.OtherArchs, candidate.Arch) {
			run, found = candidate, true
		}
	}
	return run, found
}

func (r Run) isOf(release string) bool {
	if r.Flavour == "" {
		return !releaseFlavour.MatchString(release)
	}
	return strings.Contains(release+"_", "_"+r.Flavour+"_")
}

// Split parts a stage's name from the GPU flavour that it may end in.
func (s Stage) Split(gpus config.GPUs) (stage, flavour string) {
	if i := strings.LastIndex(s.Name, "/"); i > 0 {
		if known, isGPU := gpus.Flavour(s.Name[i+1:]); isGPU {
			return s.Name[:i], known.Name
		}
	}
	return s.Name, ""
}
