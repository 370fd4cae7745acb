package runner

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/pleasetest/pleasetest/internal/agent/archive"
)

// maxScript is the size past which a file of a Python environment is taken for a program.
const maxScript = 1 << 20

// madeAt finds the path that an environment's "activate" gives it.
var madeAt = regexp.MustCompile(`(?m)^\s*(?:export )?VIRTUAL_ENV=["']?(/[^"'\n]*)`)

// relocateEnvironments corrects the paths in the Python environments among the files in dir, which the job will see at
// inside. Without a sandbox each job has its own path, and an "activate" that names another leaves the system's Python in charge.
func relocateEnvironments(dir, inside string, files []archive.Unpacked) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range files {
		if path.Base(file.Name) == "pyvenv.cfg" {
			err = errors.Join(err, relocateEnvironment(root, path.Dir(file.Name), inside))
		}
	}
	return err
}

func relocateEnvironment(root *os.Root, name, inside string) (err error) {
	activate, _ := readScript(root, path.Join(name, "bin/activate"))
	found := madeAt.FindSubmatch(activate)
	if found == nil || string(found[1]) == path.Join(inside, name) {
		return nil
	}
	// The whole workspace has mostly moved, and a package that is installed as editable names its sources there.
	old, now := string(found[1]), path.Join(inside, name)
	if workspace, ok := strings.CutSuffix(old, "/"+name); ok && workspace != "" {
		old, now = workspace+"/", inside+"/"
	}
	files, err := fs.Sub(root.FS(), name)
	if err != nil {
		return err
	}
	for _, pattern := range []string{"bin/*", "lib/*/site-packages/*.pth", "lib/*/site-packages/__editable__*.py"} {
		matches, _ := fs.Glob(files, pattern) // the pattern is valid
		for _, match := range matches {
			match = path.Join(name, match)
			if text, mode := readScript(root, match); bytes.Contains(text, []byte(old)) {
				err = errors.Join(err, root.Chmod(match, 0o600),
					root.WriteFile(match, bytes.ReplaceAll(text, []byte(old), []byte(now)), 0), root.Chmod(match, mode))
			}
		}
	}
	return err
}

// readScript returns nothing for a link, a program, or a file that cannot be read.
func readScript(root *os.Root, name string) ([]byte, fs.FileMode) {
	info, err := root.Lstat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxScript {
		return nil, 0
	}
	text, err := root.ReadFile(name)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return nil, 0
	}
	return text, info.Mode()
}
