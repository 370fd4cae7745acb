// Package e2e tests the built program, with servers and runners as processes of
// their own on loopback. Only GitHub is a stand-in, inside the test's process.
//
//	world := e2e.NewWorld(t, storetest.SQLite(t), configuration)
//	world.GitHub.DeliverTo(world.Serve().URL+"/webhook", nil)
//	pull := world.OpenPull("contributor", files)
//	world.AwaitLabel(pull, "tests-pending")
//
// A package that uses it calls Main from its TestMain.
package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

var (
	binaryDir string
	buildOnce = sync.OnceValues(build)
)

// Main runs a package's tests, and then removes the binary that they shared.
func Main(m *testing.M) {
	m.Run()
	if binaryDir != "" {
		_ = os.RemoveAll(binaryDir)
	}
}

// Binary returns the path of the program, which is built at the first call.
func Binary(t testing.TB) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	path, err := buildOnce()
	must.OK(t, err)
	return path
}

func build() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("finding the module: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(goMod)))
	if err := dependOnSources(root); err != nil {
		return "", err
	}
	if binaryDir, err = os.MkdirTemp("", "pleasetest-e2e-"); err != nil {
		return "", err
	}
	path := filepath.Join(binaryDir, "pleasetest")
	cmd := exec.Command("go", "build", fmt.Sprint("-race=", raceDetector), "-buildvcs=false", "-o", path, "./cmd/pleasetest")
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the program: %w\n%s", err, output)
	}
	return path, nil
}

// dependOnSources lists the module's directories. `go test` keeps a result until
// something that the test itself read changes, and cannot see what `go build` reads.
func dependOnSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != root && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
}
