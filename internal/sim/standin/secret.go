// Package standin is what replay and demo share in playing on someone's configuration: the repositories
// and people that it names, their own checkout among them, and made-up secrets.
package standin

import (
	"os"
	"path/filepath"

	"github.com/pleasetest/pleasetest/config"
)

// Secret returns one of the same name and rights, whose value is made up and kept in dir.
func Secret(secret config.Secret, dir string) (config.Secret, error) {
	secret.File, secret.Variable = filepath.Join(dir, "secret-"+secret.Name), ""
	return secret, os.WriteFile(secret.File, []byte("stand-in-for-"+secret.Name), 0o600)
}
