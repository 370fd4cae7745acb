package bot

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/text/weburl"
)

// DefaultSweep is how often a Bot that gets webhooks looks for lost ones.
const DefaultSweep = 5 * time.Minute

// DefaultThreadLease is how long an unresponsive server keeps a thread from the others.
const DefaultThreadLease = 30 * time.Second

// Options configure a Bot.
type Options struct {
	Config *config.Config
	// Database is the path of a SQLite file, or a postgres:// URL.
	Database string
	// DataDir holds logs and artifacts. Replicas share it.
	DataDir string
	// PublicURL is where people reach this server. Without it comments have no links.
	PublicURL string

	// GitHubURL is the API root. The default is https://api.github.com.
	GitHubURL string
	AppID     int64
	// PrivateKey is the App's, in PEM form.
	PrivateKey []byte
	// WebhookSecret is required unless Poll is set.
	WebhookSecret []byte
	// ClientID and ClientSecret are the App's, and let people sign in to see private
	// repositories. They need PublicURL, and PublicURL/signin/callback among the App's callback URLs.
	ClientID     string
	ClientSecret []byte
	// Poll, if set, replaces DefaultSweep and lets the Bot work without webhooks.
	Poll time.Duration
	// JobLease is how long an unresponsive runner keeps its job. The default is a minute.
	JobLease time.Duration
	// ThreadLease, if set, replaces DefaultThreadLease. A write to GitHub gets at most two thirds of it.
	ThreadLease time.Duration

	// Logger defaults to one that discards.
	Logger *zap.Logger
	// Clock replaces the database's clock, for simulations. Without Elapsed, the time that really passes, it never jumps.
	Clock   func() time.Time
	Elapsed func() time.Duration
	// Unpaced sends writes as fast as they come, which only a stand-in for GitHub tolerates.
	Unpaced bool
	// NoInvestigations is for simulations whose jobs' results are made up.
	NoInvestigations bool
	// Volatile commits without waiting for the disk, so a crash can lose commands.
	Volatile bool
}

func (o Options) check() error {
	switch {
	case o.Config == nil:
		return errors.New("a configuration is required")
	case len(o.WebhookSecret) == 0 && o.Poll == 0:
		return errors.New("a webhook secret is required, or anyone could give commands in any name")
	case o.Poll < 0:
		return fmt.Errorf("the polling interval %s is negative", o.Poll)
	case o.ThreadLease < 0:
		return fmt.Errorf("the thread lease %s is negative", o.ThreadLease)
	case o.DataDir == "":
		return errors.New("a directory for logs and artifacts is required")
	case (o.ClientID == "") != (len(o.ClientSecret) == 0):
		return errors.New("signing in needs both the App's client ID and a client secret")
	case o.ClientID != "" && o.PublicURL == "":
		return errors.New("signing in needs the public URL, to which GitHub sends people back")
	case o.PublicURL == "":
		return nil
	}
	// A bracket would end a link in a comment.
	if _, ok := weburl.Plain(o.PublicURL); !ok || strings.ContainsAny(o.PublicURL, "()") {
		return errors.New("the public URL must look like https://ci.example.org")
	}
	return nil
}
