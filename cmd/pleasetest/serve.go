package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/bot"
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/queue"
)

// serverFlags are what a server needs to start.
type serverFlags struct {
	options                                 bot.Options
	configFile, listen, keyFile, secretFile string
	clientSecretFile                        string
}

func (f *serverFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.configFile, "config", usualConfigFile, "the configuration `file`")
	addEnvFileFlag(flags)
	addDatabaseFlag(flags, &f.options.Database)
	addDataDirFlag(flags, &f.options.DataDir)
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8080", "the `address` to listen on")
	flags.StringVar(&f.options.PublicURL, "public-url", "", "the `URL` at which people reach this server, for links")
	flags.StringVar(&f.options.GitHubURL, "github-url", "https://api.github.com", "the root `URL` of GitHub's API; https://HOST/api/v3 for Enterprise Server")
	flags.Int64Var(&f.options.AppID, "app-id", 0, "the App's `id`")
	flags.StringVar(&f.keyFile, "private-key-file", "", "`file` that holds the App's private key")
	flags.StringVar(&f.secretFile, "webhook-secret-file", "", "`file` that holds the webhook secret")
	flags.StringVar(&f.options.ClientID, "client-id", "", "the App's client `id`, to let people sign in and see private repositories")
	flags.StringVar(&f.clientSecretFile, "client-secret-file", "", "`file` that holds a client secret of the App")
	allowEnvironment(flags, "client-id", "client-secret-file")
	flags.DurationVar(&f.options.Poll, "poll", 0, "ask GitHub for news this often, such as 15s; no webhook is then needed")
	flags.DurationVar(&f.options.JobLease, "job-lease", queue.DefaultLease, "how long an unresponsive runner keeps its job")
	flags.DurationVar(&f.options.ThreadLease, "thread-lease", bot.DefaultThreadLease, "how long a dead server's threads wait before another server takes them")
	allowEnvironment(flags, "job-lease", "thread-lease", "config", "listen", "public-url", "github-url", "app-id", "private-key-file", "webhook-secret-file", "poll")
}

func (f *serverFlags) readCredentials() (err error) {
	o := &f.options
	switch {
	case o.AppID == 0 && f.keyFile == "" && f.secretFile == "" && o.Poll == 0:
		return errors.New("no App: register one with `pleasetest setup`, or give --app-id, --private-key-file and --webhook-secret-file")
	case f.secretFile == "" && o.Poll == 0:
		return errors.New("no webhook secret: give --webhook-secret-file, or --poll 15s to work without webhooks")
	case o.AppID <= 0:
		return errors.New("no App: give --app-id, the number on the App's settings page")
	case f.keyFile == "":
		return errors.New("no private key: give --private-key-file, the .pem file from the App's settings page")
	case (o.ClientID == "") != (f.clientSecretFile == ""):
		return errors.New("signing in needs both --client-id and --client-secret-file, from the App's settings page")
	case o.ClientID != "" && o.PublicURL == "":
		return errors.New("signing in needs --public-url, to which GitHub sends people back")
	case o.Poll != 0 && o.Poll < 100*time.Millisecond:
		return fmt.Errorf("--poll %s is too often; 15s suits GitHub", o.Poll)
	case o.JobLease < time.Second:
		return fmt.Errorf("--job-lease %s would take jobs from live runners; give 1s or more", o.JobLease)
	case o.ThreadLease < 3*time.Second:
		return fmt.Errorf("--thread-lease %s leaves a write to GitHub too little time; give 3s or more", o.ThreadLease)
	}
	if f.secretFile != "" {
		if o.WebhookSecret, err = readSecret("webhook secret", f.secretFile); err != nil {
			return err
		}
	}
	if f.clientSecretFile != "" {
		if o.ClientSecret, err = readSecret("client secret", f.clientSecretFile); err != nil {
			return err
		}
	}
	o.PrivateKey, err = readSecret("private key", f.keyFile)
	return err
}

func newServeCommand() *cobra.Command {
	var flags serverFlags
	var logJSON bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the GitHub App",
		Long:  "Run the GitHub App: webhooks, the job queue and the runners' endpoint.\n\nSIGHUP reloads the configuration.",
		Example: "  pleasetest serve --app-id 1234 --private-key-file app.pem --webhook-secret-file webhook.secret\n" +
			"  pleasetest serve --app-id 1234 --private-key-file app.pem --poll 15s",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			flags.options.Logger = newLogger(cmd.ErrOrStderr(), logJSON)
			return serve(cmd.Context(), &flags)
		},
	}
	flags.add(cmd.Flags())
	cmd.Flags().BoolVar(&logJSON, "log-json", false, "write the log as JSON")
	allowEnvironment(cmd.Flags(), "log-json")
	return cmd
}

func serve(ctx context.Context, flags *serverFlags) (err error) {
	// Unhandled, an early SIGHUP would end the process.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	if err := flags.readCredentials(); err != nil {
		return err
	}
	flags.options.DataDir = dataDirFor(flags.options.DataDir, flags.options.Database)
	if flags.options.Config, err = config.Load(flags.configFile); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", flags.listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	server, err := bot.New(ctx, flags.options)
	if err != nil {
		return err
	}
	log := flags.options.Logger
	log.Info("listening", zap.String("address", listener.Addr().String()), zap.String("version", currentVersion().Version))
	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx, listener) }()
	for {
		select {
		case <-hangups:
			if err := server.ReloadFile(ctx, flags.configFile); err != nil {
				log.Error("reloading the configuration", zap.Error(err))
			} else {
				log.Info("reloaded the configuration", zap.String("file", flags.configFile))
			}
		case err := <-served:
			log.Info("stopped")
			return errors.Join(err, server.Close())
		}
	}
}
