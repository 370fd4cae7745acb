package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/pleasetest/pleasetest/internal/agent/gpu"
)

// DefaultLockDir ignores $TMPDIR, which clusters set apart for each job.
const DefaultLockDir = "/tmp"

var errLocked = errors.New("another runner on this machine has it")

// lock takes an open file for this process, or else closes it.
func lock(file *os.File) error {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		return nil
	}
	file.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return errLocked
	}
	return fmt.Errorf("locking %s: %w", file.Name(), err)
}

func unlock(file *os.File) {
	// Closing alone is not enough while a child that has just forked shares the file.
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	file.Close()
}

// cardLocks keep a card to one runner of the machine, for as long as it lives.
type cardLocks struct {
	dir  string
	held map[string]*os.File
}

func (l *cardLocks) hold(card gpu.Card) error {
	name := card.ID
	// An id such as amd-0 counts only the cards that this process can see.
	if strings.HasPrefix(name, card.Brand+"-") && card.Bus != "" {
		name = card.Bus
	}
	if l.held[name] != nil {
		return nil
	}
	file, err := openSharedLock(filepath.Join(l.dir, "pleasetest-card-"+url.PathEscape(name)+".lock"))
	if err != nil {
		return fmt.Errorf("it cannot be locked (see --lock-dir): %w", err)
	}
	if err := lock(file); err != nil {
		return err
	}
	l.held[name] = file
	return nil
}

// openSharedLock opens a file that runners of other users lock too. In a sticky
// directory, asking to create their file is refused even though it exists.
func openSharedLock(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE|os.O_EXCL, 0o444)
	if errors.Is(err, fs.ErrExist) {
		return os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	}
	if err == nil {
		_ = file.Chmod(0o444) // past the umask; without it, other users are told why they cannot lock
	}
	return file, err
}

func (l *cardLocks) close() {
	for _, file := range l.held {
		unlock(file)
	}
}
