package standin

import (
	"time"

	"github.com/pleasetest/pleasetest/config"
)

// WithoutCMSBot reads a configuration as it acts once cms-bot is gone, with one
// stage for each pipeline of Jenkins's. A request to the real Jenkins would start a real job.
func WithoutCMSBot(source []byte) (*config.Config, error) {
	c, err := config.Parse("the configuration", source)
	if err != nil {
		return nil, err
	}
	for _, p := range c.Pipelines() {
		if p.Jenkins != nil {
			p.Stages = []*config.Stage{{Name: "jenkins", Run: "true", Build: true, Timeout: p.Jenkins.Timeout, QueueDeadline: 24 * time.Hour}}
			p.Jenkins = nil
		}
	}
	for _, r := range c.Repositories {
		r.Shadow, r.CMSBot = false, nil
	}
	return c, nil
}
