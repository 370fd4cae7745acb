package main

import (
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestImportPrintsTheConfigurationApartFromItsNotes(t *testing.T) {
	output, notes, err := executeWithNotes("import", "cms-bot", "../../internal/cmsbot/importer/testdata/checkout", "--repo", "laser-lab/pulse-check", "--account", "other-bot")
	must.OK(t, err)
	if cfg, err := config.Parse("output", []byte(output)); err != nil || cfg.Repositories[0].Name != "laser-lab/pulse-check" || cfg.Repositories[0].CMSBot.Account != "other-bot" {
		t.Errorf("%v in\n%s", err, output)
	}
	must.Contain(t, notes, "repos/laser_lab/pulse_check/repo_config.py:6: ")
}
