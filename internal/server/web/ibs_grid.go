package web

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/api"
)

// gridView has a table for each target, whose rows are builds and whose columns are flavours.
type gridView struct {
	Series []string
	Tables []*gridTable
	Next   string
}

type gridTable struct {
	api.IBTarget
	Flavours []string
	Builds   []api.IB
}

func gridOf(c Call, list api.IBList) (gridView, error) {
	view, query := gridView{Next: list.Next}, c.URL.Query()
	fits := func(name, value string) bool { return query.Get(name) == "" || query.Get(name) == value }
	repository := strings.TrimSpace(query.Get("repository"))
	for _, target := range list.Targets {
		if !slices.Contains(view.Series, target.Series) {
			view.Series = append(view.Series, target.Series)
		}
		if fits("series", target.Series) && fits("arch", target.Arch) && (repository == "" || strings.EqualFold(repository, target.Repository)) {
			view.Tables = append(view.Tables, &gridTable{IBTarget: target})
		}
	}
	for _, build := range list.Items {
		i := slices.IndexFunc(view.Tables, func(t *gridTable) bool {
			return t.Repository == build.Repository && t.Series == build.Series && t.Arch == build.Arch
		})
		if i < 0 {
			target := api.IBTarget{Repository: build.Repository, Series: build.Series, Arch: build.Arch}
			i, view.Tables = len(view.Tables), append(view.Tables, &gridTable{IBTarget: target})
		}
		table := view.Tables[i]
		table.Builds = append(table.Builds, build)
		for _, cell := range build.Flavours {
			if at, found := slices.BinarySearch(table.Flavours, cell.Flavour); !found {
				table.Flavours = slices.Insert(table.Flavours, at, cell.Flavour)
			}
		}
	}
	return view, nil
}

// worstJobsFirst is the view of the builds of one name.
func worstJobsFirst(_ Call, builds api.Page[api.IB]) (api.Page[api.IB], error) {
	for _, build := range builds.Items {
		slices.SortStableFunc(build.Jobs, func(a, b api.IBJob) int {
			return slices.Index(statesByWeight, a.State) - slices.Index(statesByWeight, b.State)
		})
	}
	return builds, nil
}
