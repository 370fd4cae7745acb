package report

import (
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestShardsMustRunAllTheTestsBetweenThem(t *testing.T) {
	// A shard is its ctest entries. GoogleTest ran a part of those in upper case.
	fault := func(entries ...string) string {
		var shards []Results
		for _, names := range entries {
			var log strings.Builder
			for name := range strings.FieldsSeq(names) {
				log.WriteString("1/9 Testing: " + name + "\n1/9 Test: " + name + "\nOutput:\n")
				if name == strings.ToUpper(name) {
					log.WriteString("Note: This is test shard 2 of 2.\n")
				}
			}
			c := new(Reader).Collect()
			c.AddLastTest(strings.NewReader(log.String()))
			shards = append(shards, c.Results().Clean(nil))
		}
		return ShardsFault(shards)
	}
	for _, shards := range [][]string{{"A B c", "A B c"}, {"a", "b", ""}, {"A B", "B"}} {
		must.Equal(t, fault(shards...), "")
	}
	for _, shards := range [][]string{{"A", "B"}, {"A", "b"}, {"SETUP A", "SETUP B"}} {
		must.Contain(t, fault(shards...), "some tests ran in no shard")
	}
}

func TestOnlySomeShardsMayBeWithoutTests(t *testing.T) {
	c := new(Reader).Collect()
	c.ForShard()
	c.AddReport("report", strings.NewReader(`<testsuites tests="0"/>`))
	empty := c.Results().Clean(nil)
	must.Equal(t, empty.Fault(false)+ShardsFault([]Results{empty, {}}), "")
	must.Contain(t, ShardsFault([]Results{empty, empty}), "no tests")
}
