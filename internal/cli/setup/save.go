package setup

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/cli/envfile"
	"github.com/pleasetest/pleasetest/internal/server/forge"
)

// SecretsDir lies beside the file of settings.
const SecretsDir = "pleasetest-secrets"

// Destination is the path of the file of settings.
type Destination string

func (d Destination) dir() string { return filepath.Dir(string(d)) }

// Secrets is the directory of the key and the secrets.
func (d Destination) Secrets() string { return filepath.Join(d.dir(), SecretsDir) }

// Check finds what would stop Save, while there is still nothing to lose.
func (d Destination) Check() error {
	for _, path := range []string{string(d), d.Secrets()} {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists, so an App is set up here; check it with `pleasetest doctor`, or move that away to register another", path)
		}
	}
	probe, err := os.MkdirTemp(d.dir(), ".pleasetest-")
	if err != nil {
		return fmt.Errorf("the credentials could not be saved in %s; choose another place with --env-file: %w", d.dir(), err)
	}
	return os.Remove(probe)
}

type file struct{ name, content string }

// files are relative to the destination's directory. The settings come last, as they name the others.
func (d Destination) files(p *Plan, app forge.Credentials) []file {
	// The directory may well be in a git checkout.
	files := []file{{filepath.Join(SecretsDir, ".gitignore"), "*\n"}}
	var settings strings.Builder
	settings.WriteString("# Read by `pleasetest serve` and `pleasetest doctor`. Paths start from this file's directory.\n")
	set := func(flag, value string) { settings.WriteString(envfile.Line(envfile.Variable(flag), value)) }
	keep := func(name, secret string) string {
		files = append(files, file{filepath.Join(SecretsDir, name), strings.TrimSpace(secret) + "\n"})
		return filepath.Join(SecretsDir, name)
	}
	set("config", d.relative(p.ConfigFile))
	set("github-url", p.GitHubURL)
	set("app-id", strconv.FormatInt(app.ID, 10))
	set("private-key-file", keep("app.pem", app.PrivateKey))
	if app.WebhookSecret != "" {
		set("webhook-secret-file", keep("webhook.secret", app.WebhookSecret))
	}
	if p.Poll != 0 {
		set("poll", p.Poll.String())
	}
	if p.PublicURL == "" {
		settings.WriteString("# To let people sign in, set these, and give the App the callback URL <public URL>/signin/callback.\n")
		set = func(flag, value string) { settings.WriteString("#" + envfile.Line(envfile.Variable(flag), value)) }
	}
	set("public-url", p.PublicURL)
	set("client-id", app.ClientID)
	set("client-secret-file", keep("client.secret", app.ClientSecret))
	return append(files, file{filepath.Base(string(d)), settings.String()})
}

// relative keeps the directory movable, if path is within it.
func (d Destination) relative(path string) string {
	absolute, pathErr := filepath.Abs(path)
	dir, dirErr := filepath.Abs(d.dir())
	if pathErr != nil || dirErr != nil {
		return path
	}
	return strings.TrimPrefix(absolute, dir+string(filepath.Separator))
}

// Save writes the credentials and the settings. GitHub tells them only once, so
// if that fails they go to a temporary directory, or else to lastResort.
func (d Destination) Save(p *Plan, app forge.Credentials, lastResort io.Writer) error {
	files := d.files(p, app)
	err := writeAll(d.dir(), files)
	if err == nil {
		return nil
	}
	rescue, rescueErr := os.MkdirTemp("", "pleasetest-")
	if rescueErr == nil {
		rescueErr = writeAll(rescue, files)
	}
	if rescueErr == nil {
		return fmt.Errorf("the App is registered, but %w\nIts credentials are safe in %s: move what is there to %s", err, rescue, d.dir())
	}
	for _, f := range files {
		fmt.Fprintf(lastResort, "==> %s <==\n%s\n", f.name, f.content)
	}
	return fmt.Errorf("the App is registered, but its credentials could not be saved, so they are printed above; save them now: %w", errors.Join(err, rescueErr))
}

func writeAll(dir string, files []file) error {
	if err := os.Mkdir(filepath.Join(dir, SecretsDir), 0o700); err != nil {
		return err
	}
	for _, f := range files {
		if err := WriteNew(filepath.Join(dir, f.name), []byte(f.content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// WriteNew writes a file that must not exist yet, and leaves none if it fails.
func WriteNew(path string, data []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
