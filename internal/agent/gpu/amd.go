package gpu

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// amdQueries are in order of trust: rocminfo goes through the runtime that
// jobs use, and numbers the cards as ROCR_VISIBLE_DEVICES does.
var amdQueries = []struct {
	program string
	forms   [][]string
	// adds says that the answer only adds to cards that another has listed.
	adds bool
}{
	{program: "rocminfo", forms: [][]string{nil}},
	{program: "amd-smi", forms: [][]string{{"static", "--asic", "--bus", "--vram", "--driver", "--json"}, {"static", "--json"}}},
	{program: "amd-smi", forms: [][]string{{"metric", "--ecc", "--json"}}, adds: true},
	{program: "rocm-smi", forms: [][]string{
		{"--showid", "--showproductname", "--showuniqueid", "--showbus", "--showdriverversion", "--showmeminfo", "vram", "--json"},
		{"-a", "--json"},
		nil,
	}},
}

// probeAMD asks every program that is installed, all at once since two are slow to start.
func (m machine) probeAMD(ctx context.Context) (found listing) {
	answers, failures := make([]listing, len(amdQueries)), make([]string, len(amdQueries))
	var asking sync.WaitGroup
	for i, question := range amdQueries {
		if m.find(question.program) != "" {
			asking.Go(func() {
				answers[i], failures[i] = m.askUntilAnswered(ctx, program{name: question.program, parse: parseAMD}, question.forms...)
			})
		}
	}
	asking.Wait()
	for i, question := range amdQueries {
		if question.adds {
			// Both answers of amd-smi number the cards alike.
			answers[i-1].copyProblems(answers[i])
			answers[i], failures[i] = listing{fault: answers[i].fault, slow: answers[i].slow}, ""
		}
	}
	for _, answer := range answers {
		found.merge(answer)
	}
	if len(found.cards) == 0 && found.fault == "" {
		found.problems = append(found.problems, failures...)
	}
	return found
}

func (l *listing) copyProblems(other listing) {
	for _, marked := range other.cards {
		for i, card := range l.cards {
			if card.index == marked.index && card.problem == "" {
				l.cards[i].problem = marked.problem
			}
		}
	}
}

func parseAMD(text string) listing {
	for _, parse := range []func(string) listing{parseAMDJSON, parseROCmInfo} {
		if found := parse(text); found.understood {
			return found
		}
	}
	return parseROCmTable(text)
}

var (
	moduleVersion = regexp.MustCompile(`ROCk module version (\S+) is loaded`)
	chipPattern   = regexp.MustCompile(`\((0x[0-9a-fA-F]+)\)`)
)

// parseROCmInfo finds each agent by its Uuid and the Name before it, not by its heading.
func parseROCmInfo(text string) (found listing) {
	var agents []map[string]string
	var name, segment string
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, ":")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		switch {
		case key == "Name":
			name = value
		case key == "Uuid", key == "Marketing Name" && name != "": // old releases have no Uuid
			agents = append(agents, map[string]string{"Name": name, key: value})
			name, segment = "", ""
		case key == "Segment":
			segment = value
		case len(agents) == 0, key == "Size" && !strings.HasPrefix(segment, "GLOBAL"):
		case agents[len(agents)-1][key] == "":
			agents[len(agents)-1][key] = value
		}
	}
	for _, agent := range agents {
		found.understood = true
		if agent["Device Type"] == "GPU" {
			found.add(agentCard(agent, len(found.cards)))
		}
	}
	if match := moduleVersion.FindStringSubmatch(text); match != nil {
		found.note("amd_driver", match[1])
	}
	found.complete = found.understood && strings.Contains(text, "*** Done ***")
	return found
}

func agentCard(agent map[string]string, index int) observation {
	card := observation{
		index: index, uuid: uuidOf(agent["Uuid"]), name: knownValue(agent["Marketing Name"]),
		architecture: gfxArchitecture(agent["Name"]), memoryMiB: number(agent["Size"]) >> 10,
		node: digits(agent["Internal Node ID"]),
	}
	if match := chipPattern.FindStringSubmatch(agent["Chip ID"]); match != nil {
		card.deviceID = hexDigits(match[1])
	}
	if id := number(agent["BDFID"]); id > 0 {
		card.bus = fmt.Sprintf("0000:%02x:%02x.%d", id>>8&0xff, id>>3&0x1f, id&7)
	}
	return card
}

// A row starts "0 [0x74a1 : 0x00]" with the name below it, or "0 2 0x74a1, 28851".
var tableRow = regexp.MustCompile(`^(\d+)\s+(?:\[(0x\w+) : (0x\w+)\]|(\d+)\s+(0x\w+),)`)

// parseROCmTable reads what rocm-smi prints without options.
func parseROCmTable(text string) (found listing) {
	afterRow := false
	for line := range strings.Lines(text) {
		match := tableRow.FindStringSubmatch(line)
		if match != nil {
			found.add(observation{index: number(match[1]), deviceID: hexDigits(match[2] + match[5]), revision: hexDigits(match[3]), node: digits(match[4])})
		} else if afterRow && strings.HasPrefix(line, " ") {
			found.cards[len(found.cards)-1].name = knownValue(line)
		}
		afterRow = match != nil
	}
	return found
}
