package web

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

func (s *server) triggerIB(c adminCall, request api.TriggerIB) ([]api.IB, error) {
	cfg := s.Config()
	var builds []ib.Build
	err := s.Store.Write(c.Context(), func(tx *store.Tx) error {
		// Builds go by the repository's present name, which the configuration may not have yet.
		if name := request.Repository; name != "" && cfg.Repository(name) == nil {
			repo, _ := tx.RepositoryNamed(searchable(name)) // chooseIBs refuses an unknown name
			request.Repository = cmp.Or(repo.PolicyName, name)
		}
		definitions, err := chooseIBs(cfg.IntegrationBuilds, request)
		if err != nil {
			return err
		}
		for _, d := range definitions {
			if err := gate.Check(s.Gate, tx, cfg, 0, d.Repository()); err != nil {
				return err
			}
		}
		builds, err = ib.Trigger(tx, definitions, c.admin)
		return err
	})
	return lists.MapNonNil(builds, outlineIB), err
}

func chooseIBs(all []*config.IntegrationBuild, request api.TriggerIB) (chosen []*config.IntegrationBuild, err error) {
	var series, archs []string
	for _, d := range all {
		if request.Repository != "" && !strings.EqualFold(request.Repository, d.Repository()) {
			continue
		}
		if !slices.Contains(series, d.Name) {
			series = append(series, d.Name)
		}
		if request.Series == "" || request.Series == d.Name {
			archs = append(archs, cmp.Or(d.Target.Arch, "none"))
			if request.Arch == "" || request.Arch == d.Target.Arch {
				chosen = append(chosen, d)
			}
		}
	}
	switch {
	case len(all) == 0:
		return nil, api.Errorf(http.StatusNotFound, `the configuration has no "integration_builds"`)
	case len(series) == 0:
		return nil, api.Errorf(http.StatusNotFound, "%.150q has no integration build; these have: %s", request.Repository, listOnce(repositoriesOf(all)))
	case request.Series == "" && len(series) > 1:
		return nil, api.Errorf(http.StatusBadRequest, "name the series to build: %s", strings.Join(series, ", "))
	case len(archs) == 0:
		return nil, api.Errorf(http.StatusNotFound, "there is no series %.80q; the configuration has: %s", request.Series, strings.Join(series, ", "))
	case len(chosen) == 0:
		return nil, api.Errorf(http.StatusNotFound, "it is not built for %.80q; its architectures are: %s", request.Arch, strings.Join(archs, ", "))
	}
	return chosen, checkOneRepository(chosen)
}

// checkOneRepository refuses a choice in which two repositories have the same series.
func checkOneRepository(chosen []*config.IntegrationBuild) error {
	if slices.ContainsFunc(chosen, func(d *config.IntegrationBuild) bool { return ib.HasNamesake(d, chosen) }) {
		return errAmbiguous("the series "+chosen[0].Name, repositoriesOf(chosen))
	}
	return nil
}

func repositoriesOf(definitions []*config.IntegrationBuild) []string {
	return lists.MapNonNil(definitions, (*config.IntegrationBuild).Repository)
}
