package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cmsbot/pages"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/web"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/labels"
)

const promisedFile = "testdata/promised.txt"

var release = flag.Bool("release", false, "add all that is offered now to "+promisedFile)

// TestWhatWasReleasedIsStillThere guards names and signatures. What they mean is for other tests.
func TestWhatWasReleasedIsStillThere(t *testing.T) {
	offered := slices.Concat(commandLines(), routeLines(), keyLines(t), wireLines(), goLines())
	text := must.Get(os.ReadFile(promisedFile))
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range promised {
		if !slices.Contains(offered, line) {
			t.Errorf("this was released, and is gone or changed: %s", line)
		}
	}
	if *release {
		all := slices.Compact(slices.Sorted(slices.Values(append(promised, offered...))))
		must.OK(t, os.WriteFile(promisedFile, []byte(strings.Join(all, "\n")+"\n"), 0o600))
	}
}

func commandLines() (lines []string) {
	walkCommands(newRootCommand(), func(cmd *cobra.Command) {
		if cmd.Hidden {
			return
		}
		lines = append(lines, "command "+cmd.CommandPath())
		cmd.NonInheritedFlags().VisitAll(func(f *pflag.Flag) {
			names := append([]string{"--" + f.Name}, f.Annotations[variableAnnotation]...)
			if f.Shorthand != "" {
				names = append(names, "-"+f.Shorthand)
			}
			for _, name := range names {
				lines = append(lines, "command "+cmd.CommandPath()+" "+name)
			}
		})
	})
	return lines
}

func routeLines() (lines []string) {
	for _, pattern := range web.Patterns(web.New(web.Options{Extension: pages.Extension{}})) {
		lines = append(lines, "route "+pattern)
	}
	return lines
}

type schemaNode struct {
	Properties, Definitions map[string]schemaNode
	AllOf, AnyOf, OneOf     []schemaNode
}

func keyLines(t *testing.T) (lines []string) {
	var root schemaNode
	must.OK(t, json.Unmarshal(config.Schema(), &root))
	var visit func(prefix string, node schemaNode)
	visit = func(prefix string, node schemaNode) {
		for key, child := range node.Properties {
			lines = append(lines, "key "+prefix+key)
			visit(prefix+key+".", child)
		}
		for name, child := range node.Definitions {
			visit(name+".", child)
		}
		for _, child := range slices.Concat(node.AllOf, node.AnyOf, node.OneOf) {
			visit(prefix, child)
		}
	}
	visit("", root)
	return lines
}

// wireBodies are the JSON bodies of the API and the runner protocol. Fields are promised by their JSON path from here,
// so the Go types may be renamed or moved.
var wireBodies = map[string]any{
	"api adopted-thread": api.AdoptedThread{}, "api adoption": api.Adoption{}, "api commands": api.Reference{},
	"api discard": api.Discard{}, "api discarded": api.Discarded{}, "api error": api.Error{}, "api flavour": api.Flavour{},
	"api history": api.HistoryEntry{}, "api ib": api.IB{}, "api ibs": api.IBList{}, "api job": api.Job{},
	"api log-lines": api.LogLines{}, "api log-match": api.LogMatch{}, "api page": api.Page[any]{}, "api parked": api.Parked{},
	"api pull": api.Pull{}, "api queue-flavour": api.QueueFlavour{}, "api queue-job": api.QueueJob{},
	"api queue-runner": api.QueueRunner{}, "api reason": api.Reason{}, "api repository": api.Repository{}, "api retry": api.Retry{},
	"api run": api.Run{}, "api run-summary": api.RunSummary{}, "api shadow": api.ShadowReport{}, "api start-run": api.StartRun{},
	"api started-run": api.StartedRun{}, "api test-history": api.TestRecord{}, "api thread": api.Thread{},
	"api trigger-ib": api.TriggerIB{}, "api uploaded": api.Uploaded{}, "api waiting": api.Waiting{}, "api recipe": api.Recipe{},
	"api investigations": api.InvestigationList{},

	"runner assignment": protocol.Answer{}, "runner claim": protocol.Claim{}, "runner demand": protocol.Demand{},
	"runner log-state": protocol.LogState{}, "runner renew": protocol.Renew{}, "runner renewal": protocol.Renewal{},
	"runner result": protocol.Result{}, "runner ticket": protocol.Ticket{}, "runner ticket-request": protocol.TicketRequest{},
	"runner access": protocol.Access{}, "runner access-request": protocol.AccessRequest{},
}

// wireValues are the fixed strings that clients send or compare.
var wireValues = map[string][]any{
	"api prefix":         {api.Prefix},
	"api adoption-state": {api.AdoptionDone, api.AdoptionFailing, api.AdoptionPreviewed, api.AdoptionWaiting},
	"api state":          {api.StateRejected, api.StateRunning},
	"api upload-field": {
		api.UploadArch, api.UploadBuildOnly, api.UploadCommit, api.UploadEnd, api.UploadFlavour, api.UploadIB, api.UploadLog,
		api.UploadPullRequest, api.UploadRelease, api.UploadReport, api.UploadStage,
	},

	"runner action": {protocol.ActionCancel, protocol.ActionContinue},
	"runner kind":   {protocol.KindBuild, protocol.KindPrecheck, protocol.KindTest},
	"runner outcome": {
		protocol.OutcomeCancelled, protocol.OutcomeConflict, protocol.OutcomeFailed, protocol.OutcomeInfraError,
		protocol.OutcomePassed, protocol.OutcomeTimedOut,
	},
	"runner parameter": {protocol.ParamAttempt, protocol.ParamEpoch, protocol.ParamInput, protocol.ParamOffset, protocol.ParamTicket},
	"runner route": {
		protocol.RouteArtifacts, protocol.RouteClaim, protocol.RouteDemand, protocol.RouteFinish, protocol.RouteInput,
		protocol.RouteLog, protocol.RouteRenew, protocol.RouteResults, protocol.RouteTicket, protocol.RouteWithdraw,
	},
	"runner ticket-state": {protocol.TicketBusy, protocol.TicketConnected, protocol.TicketIssued, protocol.TicketSpent},
}

func wireLines() (lines []string) {
	for name, body := range wireBodies {
		lines = append(lines, jsonPaths("wire "+name, reflect.TypeOf(body))...)
	}
	for name, values := range wireValues {
		for _, value := range values {
			lines = append(lines, fmt.Sprintf("wire %s = %s", name, value))
		}
	}
	return lines
}

func jsonPaths(prefix string, of reflect.Type) (paths []string) {
	switch of.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return jsonPaths(prefix, of.Elem())
	case reflect.Struct:
		for i := range of.NumField() {
			field := of.Field(i)
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.Anonymous && key == "" {
				paths = append(paths, jsonPaths(prefix, field.Type)...)
			} else if field.IsExported() && key != "-" {
				path := prefix + "." + cmp.Or(key, field.Name)
				paths = append(append(paths, path), jsonPaths(path, field.Type)...)
			}
		}
	default:
	}
	return paths
}

// goFunctions are the two functions that the docs show, and the two that load the policy they take.
// The examples of their packages guard the fields that a caller needs.
var goFunctions = map[string]any{
	"commands.Parse": commands.Parse, "labels.Apply": labels.Apply,
	"config.Parse": config.Parse, "config.Config.Repository": (*config.Config).Repository,
}

func goLines() (lines []string) {
	for name, function := range goFunctions {
		lines = append(lines, fmt.Sprintf("go %s %T", name, function))
	}
	return lines
}
