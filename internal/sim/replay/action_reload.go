package replay

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/sim/standin"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

type reloadAction struct {
	Replace yamlfile.Map[string] `yaml:"replace"`

	// edited is the configuration after the edit, unless that has a problem.
	edited  *config.Config
	problem error
}

func (a *reloadAction) check(c *checker) {
	// A scenario writes its line ends as \n, however the configuration was saved.
	text := strings.ReplaceAll(string(c.configuration.Source()), "\r\n", "\n")
	for _, edit := range a.Replace {
		if count := strings.Count(text, edit.Key); count != 1 {
			c.Add(edit.Pos, fmt.Sprintf("%s is in the configuration %d times", yamlfile.Quote(edit.Key), count), "give a text that is there exactly once")
			return
		}
		text = strings.Replace(text, edit.Key, edit.Value, 1)
	}
	if a.edited, a.problem = standin.WithoutCMSBot([]byte(text)); a.problem == nil {
		c.configuration = a.edited
	}
}

func (a *reloadAction) do(p *player) error {
	if a.edited == nil {
		p.faults.add(fmt.Errorf("the reload keeps the last good configuration: %w", a.problem))
		return nil
	}
	if err := p.world.follow(a.edited); err != nil {
		return err
	}
	if err := errors.Join(p.fitTo(a.edited), p.replaceSecrets(a.edited)); err != nil {
		return err
	}
	p.server.options.Config = a.edited
	return p.server.bot.Reload(p.ctx, a.edited)
}

func (*reloadAction) String() string { return "the configuration is edited and reloaded" }
