package report

import (
	"strconv"
	"strings"
)

// tapRun is the TAP of one program in a log. Numbers and descriptions repeat across
// programs, so only a run with all the same points is a retry.
type tapRun struct {
	planned, points int
	// shape is a digest of the points so far, and described says that one has more than a number.
	shape     uint64
	described bool
	failures  []*heldCase
}

// readTAPLine leaves subtests, which are indented, to the point that sums them up.
func (p *logParser) readTAPLine(text, source string) {
	if !hasAnyPrefix(text, "ok ", "not ok", "1..", "Bail out!") {
		return
	}
	run := &p.source(source).tap
	point, isPoint := parseTAPPoint(text)
	switch plan := tapPlan.FindStringSubmatch(text); {
	case strings.HasPrefix(text, "Bail out!"):
		p.unlisted(text, source, "")
		*run = tapRun{}
	case plan != nil:
		planned, _ := strconv.Atoi(plan[1]) // a few digits
		if run.planned > 0 || run.points != planned {
			*run = tapRun{}
		}
		run.planned = planned
	case isPoint && (point.number > 0 || run.planned > 0 || strings.Contains(text, "ok - ")):
		run.points, run.described = run.points+1, run.described || point.description != ""
		run.shape = digest(identityOf(strconv.FormatUint(run.shape, 16), point.description, strconv.FormatBool(point.status == Skipped)))
		if point.status == Failed {
			run.failures = append(run.failures[:min(len(run.failures), maxHeldFailures)], p.unlisted(text, source, ""))
		}
	default:
		return
	}
	if p.lastMarker = p.number; run.points == run.planned {
		p.endTAPRun(run, text, source)
	}
}

func (p *logParser) endTAPRun(run *tapRun, text, source string) {
	identity := identityOf("tap", source, strconv.FormatUint(run.shape, 16))
	if len(run.failures) > 0 {
		p.unlisted(text, source, identity).inner = run.failures
	} else if run.described {
		p.held.retried(identity, p.number)
	}
	*run = tapRun{}
}
