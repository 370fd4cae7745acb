package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cmsbot/pages"
	"github.com/pleasetest/pleasetest/internal/cmsbot/shadow"
	"github.com/pleasetest/pleasetest/internal/server/inbox"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/web"
	"github.com/pleasetest/pleasetest/internal/text/weburl"
)

const adminTokenVariable = "PLEASETEST_ADMIN_TOKEN"

// withAPI makes a command that works through a server's API or, on the server's
// own machine, on its database.
func withAPI(cmd *cobra.Command, run func(cmd *cobra.Command, client *api.Client, args []string) error) *cobra.Command {
	addConnectionFlags(cmd, "the server's `URL`; without it, its database is opened")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return connect(cmd, func(client *api.Client) error { return run(cmd, client, args) })
	}
	return cmd
}

// withServer makes a command that only a running server can carry out. The database's
// flags are still taken, so that whoever gives them is told what is needed instead.
func withServer(cmd *cobra.Command, run func(cmd *cobra.Command, client *api.Client, args []string) error) *cobra.Command {
	addConnectionFlags(cmd, "the server's `URL`")
	cmd.Flag("database").Hidden, cmd.Flag("data-dir").Hidden = true, true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flag("server").Value.String() == "" {
			return errors.New("this reads GitHub as the App, which only a running server can: give its address with --server, " +
				"and an admin's token in $" + adminTokenVariable + " (`pleasetest token create NAME --admin` makes one)")
		}
		return connect(cmd, func(client *api.Client) error { return run(cmd, client, args) })
	}
	return cmd
}

func addConnectionFlags(cmd *cobra.Command, serverUsage string) {
	flags := cmd.Flags()
	flags.String("server", "", serverUsage)
	flags.String("token-file", "", "`file` that holds an admin's token, for --server (default: $"+adminTokenVariable+")")
	addDatabaseFlag(flags, new(string))
	addDataDirFlag(flags, new(string))
	allowEnvironment(flags, "server")
}

// connect opens the server or the database that the flags of addConnectionFlags name.
func connect(cmd *cobra.Command, use func(*api.Client) error) error {
	flag := func(name string) string { return cmd.Flag(name).Value.String() }
	if server := flag("server"); server != "" {
		client, err := clientWithToken(server, flag("token-file"), adminTokenVariable)
		if err != nil {
			return err
		}
		return use(client)
	}
	database := flag("database")
	if isMissingFile(database) {
		return fmt.Errorf("there is no database at %s; give the server's address with --server, or its --database", database)
	}
	return withStore(cmd.Context(), database, func(s *store.Store) error {
		client, err := localClient(cmd.Context(), s, dataDirFor(flag("data-dir"), database))
		if err != nil {
			return err
		}
		return use(client)
	})
}

func clientWithToken(server, tokenFile, tokenVariable string) (*api.Client, error) {
	u, ok := weburl.Plain(server)
	if !ok {
		return nil, errors.New("--server must look like https://ci.example.org")
	}
	token := []byte(strings.TrimSpace(os.Getenv(tokenVariable)))
	if tokenFile != "" {
		var err error
		if token, err = readSecret("token", tokenFile); err != nil {
			return nil, err
		}
	}
	if len(token) > 0 && weburl.Exposed(u) {
		return nil, errors.New("a token must not travel over plain http beyond this machine; use https")
	}
	return api.NewClient(server, string(token), nil), nil
}

func localClient(ctx context.Context, s *store.Store, dataDir string) (*api.Client, error) {
	source, err := store.Get(ctx, s, (*store.Tx).Configuration)
	if errors.Is(err, store.ErrNotFound) {
		return nil, errors.New("no server has used this database yet; start `pleasetest serve` first")
	}
	if err != nil {
		return nil, err
	}
	cfg, err := config.Parse("the server's configuration", source)
	if err != nil {
		return nil, err
	}
	inForce := func() *config.Config { return cfg }
	var q *queue.Queue
	q = queue.New(queue.Options{Store: s, Gate: shadow.Gate{}, DataDir: dataDir, Config: inForce, OnChange: func(tx *store.Tx, change queue.Change) error {
		return inbox.TellOwner(tx, q, change)
	}})
	return api.NewLocalClient(web.New(web.Options{
		Store: s, Gate: shadow.Gate{}, Queue: q, Config: inForce, Extension: pages.Extension{}, Operator: cmp.Or(os.Getenv("USER"), "operator"),
	})), nil
}
