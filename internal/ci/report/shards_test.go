package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestShardsMustRunAllTheTestsBetweenThem(t *testing.T) {
	const (
		junit = `<testsuite><testcase name="%[1]s" classname="%[1]s" status="run"><system-out>%s</system-out></testcase></testsuite>`
		ctest = `<Site><Testing><Test Status="passed"><Name>%s</Name><Results><Measurement><Value>%s</Value></Measurement></Results></Test></Testing></Site>`
		note  = "Running main()\nNote: This is test shard 2 of 2.\n"
		empty = `<testsuites tests="0"/>`
	)
	fault := func(reports ...string) string {
		var shards []Results
		for _, text := range reports {
			c := new(Reader).Collect()
			c.ForShard()
			c.AddReport("report", strings.NewReader(text))
			shards = append(shards, c.Results().Clean(nil))
			must.Equal(t, c.Results().Fault(false), "")
		}
		return ShardsFault(shards)
	}
	for _, format := range []string{junit, ctest} {
		must.Equal(t, fault(fmt.Sprintf(format, "a", note), fmt.Sprintf(format, "a", note)), "")
		must.Equal(t, fault(fmt.Sprintf(format, "a", ""), fmt.Sprintf(format, "b", ""), empty), "")
		must.Contain(t, fault(fmt.Sprintf(format, "a", note), fmt.Sprintf(format, "b", note)), "some tests ran in no shard")
		must.Contain(t, fault(fmt.Sprintf(format, "a", note), empty), "some tests ran in no shard")
	}
	must.Contain(t, fault(empty, empty), "no tests")
}
