package importer

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

const cmsPackages = 1580

func packageName(n int) string { return fmt.Sprintf("Subsystem%d/Package%d", n/12, n) }

// cmsSized has 21 categories over 1,580 packages, 103 signers among 254 people, 1,627 watcher patterns and 73 builds.
func cmsSized(t testing.TB) string {
	random := rand.New(rand.NewPCG(8, 1))
	var owners, signers, periods, watchers, builds, milestones strings.Builder
	for category := range 21 {
		fmt.Fprintf(&owners, "CMSSW_CATEGORIES['category-%d'] = [\n", category)
		for n := range cmsPackages {
			if n%21 == category || n < 200 && (n+1)%21 == category {
				fmt.Fprintf(&owners, "    %q,\n", packageName(n))
			}
		}
		owners.WriteString("]\n")
	}
	for person := range 254 {
		end := `, "end_date": 1600000000`
		if person < 103 {
			end = ""
			fmt.Fprintf(&signers, "CMSSW_L2['signer-%d'] = ['category-%d']\n", person, person%21)
		}
		fmt.Fprintf(&periods, ",\n"+`"signer-%d": [{"category": ["category-%d"], "start_date": 1500000000%s}]`, person, person%21, end)
	}
	for n := range 1627 {
		if n%13 == 0 {
			fmt.Fprintf(&watchers, "watcher-%d:\n", n)
		}
		if pattern := packageName(random.IntN(cmsPackages)); n%50 == 0 {
			fmt.Fprintf(&watchers, "- .*[Pp]ackage%d\n", random.IntN(cmsPackages))
		} else {
			fmt.Fprintf(&watchers, "- %s\n", pattern)
		}
	}
	for n := range 73 {
		fmt.Fprintf(&builds, "SCRAM_ARCH=el9_amd64_gcc%d;CMSDIST_TAG=IB/CMSSW_20_%d_X/master;RELEASE_QUEUE=CMSSW_20_%[2]d_X;PROD_ARCH=%d;DOCKER_IMG=cmssw;\n", n%24, n/2, n%2)
		fmt.Fprintf(&milestones, "RELEASE_BRANCH_MILESTONE['CMSSW_20_%d_X'] = %d\n", n, n+10)
	}
	return checkout(t, edits{
		"categories_map.py+": "CMSSW_CATEGORIES = {}\n" + owners.String(), "categories.py+": signers.String(), "milestones.py+": milestones.String(),
		"cmssw_l2/l2.json": "{" + periods.String()[1:] + "}", "watchers.yaml": watchers.String(), "config.map": builds.String(),
	})
}

func TestNothingIsLostAtTheSizeOfCMS(t *testing.T) {
	i := load(t, cmsSized(t), "")
	owners := 0
	for n := range cmsPackages {
		owners += len(i.OwnersOf(packageName(n) + "/src/a.cc"))
	}
	expect(t, "owners, signers and builds", []int{owners, len(i.Signers().Logins), len(i.IntegrationBuilds)}, "[1780 103 73]")
}

func BenchmarkImport(b *testing.B) {
	dir := cmsSized(b)
	for b.Loop() {
		if _, err := Import(dir, Options{Now: now}); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkOwnersAndWatchersOf3000Files(b *testing.B) {
	i := load(b, cmsSized(b), "")
	var paths []string
	for n := range 3000 {
		paths = append(paths, fmt.Sprintf("%s/src/File%d.cc", packageName(n%cmsPackages), n))
	}
	for b.Loop() {
		watched := 0
		for _, path := range paths {
			if len(i.OwnersOf(path)) == 0 {
				b.Fatal(path, "has no owner")
			}
			watched += len(i.watching(path)) + len(i.labelled(path))
		}
		if watched == 0 {
			b.Fatal("nobody watches")
		}
	}
}
