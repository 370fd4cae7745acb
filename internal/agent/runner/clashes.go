package runner

import (
	"maps"
	"os"
	"path"
	"slices"

	"github.com/pleasetest/pleasetest/internal/agent/archive"
)

// dropClashes takes out of some inputs the files that the cells or shards of one stage made differently.
// Were the last one to win, a job would test one cell's build and seem to have tested them all.
func dropClashes(workspace string, inputs []fetched, output *spool) error {
	type file struct{ stage, flavour, name string }
	sums, clashes := map[file]uint32{}, map[file]bool{}
	for _, input := range inputs {
		if input.Part == "" {
			continue
		}
		for _, f := range input.Files {
			key := file{input.Stage, input.Flavour, f.Name}
			if sum, seen := sums[key]; seen && sum != f.Sum {
				clashes[key] = true
			}
			sums[key] = f.Sum
		}
	}
	if len(clashes) == 0 {
		return nil
	}
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return err
	}
	defer root.Close()
	dropped := map[string][]string{}
	for i, input := range inputs {
		inputs[i].Files = slices.DeleteFunc(input.Files, func(f archive.Unpacked) bool {
			// A directory with files in it stays.
			drop := clashes[file{input.Stage, input.Flavour, f.Name}] && root.Remove(path.Join(input.dir, f.Name)) == nil
			if drop {
				dropped[input.Stage] = append(dropped[input.Stage], f.Name)
			}
			return drop
		})
	}
	for _, stage := range slices.Sorted(maps.Keys(dropped)) {
		names := slices.Compact(slices.Sorted(slices.Values(dropped[stage])))
		output.note("Left out of the artifacts of %s: files that differ between its cells or shards (%d, such as %s). "+
			"Give this stage the same matrix, or have each of them write to a path of its own.", stage, len(names), names[0])
	}
	return nil
}
