package runner

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/agent/runner/disk"
	"github.com/pleasetest/pleasetest/internal/agent/runner/sandbox"
	"github.com/pleasetest/pleasetest/internal/text/digest"
)

const (
	// attemptPrefix marks the only directories that a runner ever removes at start,
	// in case it was pointed at a directory with other things in it.
	attemptPrefix = "pleasetest-attempt-"
	// leftoverPrefix starts the name of one that is being removed, or could not be.
	leftoverPrefix = attemptPrefix + "old-"
	// tmpPrefix starts the name of a job's TMPDIR outside the work directory.
	tmpPrefix = "pt-job-"
	// maxTmpParent leaves a program about half of the 104 bytes that the path of a socket may have.
	maxTmpParent = 32
)

// attemptDir holds all the files of one attempt. The job's own are in workspace,
// home and tmp; the log and archives lie outside those.
type attemptDir string

func (d attemptDir) workspace() string { return filepath.Join(string(d), "workspace") }
func (d attemptDir) home() string      { return filepath.Join(string(d), "home") }
func (d attemptDir) archive() string   { return filepath.Join(string(d), "archive") }
func (d attemptDir) log() string       { return filepath.Join(string(d), "log") }
func (d attemptDir) tmp() string       { return cmp.Or(d.shortTmp(), filepath.Join(string(d), "tmp")) }

// shortTmp is empty unless shortenTmp has made one. The link to it outlasts a runner that is killed.
func (d attemptDir) shortTmp() string {
	if path, err := os.Readlink(d.tmpLink()); err == nil && strings.HasPrefix(filepath.Base(path), tmpPrefix) {
		return path
	}
	return ""
}

func (d attemptDir) tmpLink() string { return filepath.Join(string(d), "short-tmp") }

func tmpParent() string {
	if parent := filepath.Clean(os.TempDir()); len(parent) <= maxTmpParent && filepath.IsAbs(parent) {
		return parent
	}
	return "/tmp"
}

// shortenTmp is for a job that sees the host's paths. Where the host lets it have no other, it keeps the long one.
func (d attemptDir) shortenTmp() error {
	if path, err := os.MkdirTemp(tmpParent(), tmpPrefix); err == nil {
		if err := os.Symlink(path, d.tmpLink()); err != nil {
			return errors.Join(err, os.Remove(path))
		}
	}
	return nil
}

// remove first frees the path, which the next job may want.
func (d attemptDir) remove() error {
	if aside := filepath.Join(filepath.Dir(string(d)), leftoverPrefix+rand.Text()); os.Rename(string(d), aside) == nil {
		d = attemptDir(aside)
	}
	return d.removeHere()
}

func (d attemptDir) removeHere() error {
	return errors.Join(sandbox.RemoveTree(d.tmp()), sandbox.RemoveTree(string(d)))
}

// newAttemptDir gives the jobs of one key the same path, as far as they do not run at once. An empty key asks for none.
func (w *workDir) newAttemptDir(key string) (attemptDir, error) {
	dir, err := attemptDir(""), fs.ErrExist
	for n := 0; errors.Is(err, fs.ErrExist); n++ {
		dir = attemptDir(filepath.Join(w.root, attemptPrefix+digest.Of(cmp.Or(key, rand.Text()), strconv.Itoa(n))[:10]))
		err = os.Mkdir(string(dir), 0o700)
	}
	if err != nil {
		return "", err
	}
	for _, sub := range []string{dir.workspace(), dir.home(), dir.tmp()} {
		if err := os.Mkdir(sub, 0o700); err != nil {
			return "", errors.Join(err, dir.remove())
		}
	}
	return dir, nil
}

// removeAttemptDirs removes what an earlier runner left.
func (w *workDir) removeAttemptDirs() error {
	entries, err := os.ReadDir(w.root)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), attemptPrefix) {
			err = errors.Join(err, attemptDir(filepath.Join(w.root, entry.Name())).remove())
		}
	}
	return err
}

// leftovers are the files of attempts that have ended.
func (w *workDir) leftovers() (spares []disk.Spare) {
	entries, _ := os.ReadDir(w.root) // what cannot be listed cannot be removed
	for _, entry := range entries {
		if dir := filepath.Join(w.root, entry.Name()); strings.HasPrefix(entry.Name(), leftoverPrefix) {
			spares = append(spares, disk.Spare{Kind: "leftovers", Remove: func() bool { return attemptDir(dir).removeHere() == nil }})
		}
	}
	return spares
}

// createDir makes the attempt's directory. A job without a sandbox sees its path, which build trees and compilers'
// caches remember, and which is too long for a socket.
func (a *attempt) createDir() (err error) {
	var key string
	if a.bare() && a.Cache != nil {
		key = a.Cache.Key
	}
	if a.dir, err = a.runner.workDir.newAttemptDir(key); err != nil || !a.bare() {
		return err
	}
	return a.dir.shortenTmp()
}

func (a *attempt) bare() bool { return a.runner.options.Sandbox.Off && a.Image == "" }
