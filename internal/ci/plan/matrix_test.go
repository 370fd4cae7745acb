package plan

import (
	"fmt"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestAJobNeedsEveryShardOfTheCellsThatMatchItsOwn(t *testing.T) {
	build, unit, sum := stage("build"), stage("unit", "build"), stage("sum", "unit")
	build.Matrix = []config.Cell{"CXX=a, MODE=1", "CXX=a, MODE=2", "CXX=b, MODE=1"}
	unit.Matrix, unit.Shards, sum.Matrix = []config.Cell{"CXX=a", "CXX=b"}, 2, []config.Cell{"CXX=b, DATA=x"}
	var got []string
	for _, job := range Jobs(ci.RunSpec{Pipeline: &config.Pipeline{Stages: []*config.Stage{build, unit, sum, stage("all", "build")}}})[3:] {
		got = append(got, fmt.Sprint(job.Name(), job.Needs))
	}
	must.Equal(t, got, []string{"unit (CXX=a) 1/2[0 1]", "unit (CXX=a) 2/2[0 1]", "unit (CXX=b) 1/2[2]", "unit (CXX=b) 2/2[2]", "sum (CXX=b, DATA=x)[5 6]", "all[0 1 2]"})
}

func TestNothingOverridesAJobsCellOrShard(t *testing.T) {
	run := ci.Run{RunSpec: ci.RunSpec{Variables: map[string]string{"CXX": "comment", "GTEST_SHARD_INDEX": "comment"}}}
	values := func(key ci.JobKey) []string {
		env := Environment(run, ci.Job{JobKey: key}, map[string]string{"MODE": "stage"})
		return []string{env["CXX"], env["MODE"], env["PLEASETEST_SHARD"], env["PLEASETEST_SHARDS"], env["GTEST_SHARD_INDEX"], env["GTEST_TOTAL_SHARDS"]}
	}
	must.Equal(t, values(ci.JobKey{Cell: `CXX=gcc, MODE="a b"`, Shard: 2, Shards: 3}), []string{"gcc", "a b", "2", "3", "2", "3"})
	must.Equal(t, values(ci.JobKey{}), []string{"comment", "stage", "0", "1", "comment", ""})
}

func TestARunWhoseFlavoursTakeItPastTheLimitIsRefused(t *testing.T) {
	kernels := gpuStage("kernels")
	kernels.Shards = config.MaxJobs / 2
	run := ci.RunSpec{Pipeline: &config.Pipeline{Stages: []*config.Stage{kernels}}, Flavours: []config.Flavour{{Name: "a"}, {Name: "b"}}}
	must.Equal(t, WhySkipped(run, Jobs(run)), "")
	run.Flavours = append(run.Flavours, config.Flavour{Name: "c"})
	must.Contain(t, WhySkipped(run, Jobs(run)), "384 jobs, and the limit is 256")
}
