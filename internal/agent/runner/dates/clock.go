package dates

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"time"
)

const (
	// tick separates two dates where the file system keeps fractions of a second.
	tick = stamp(time.Microsecond)
	// maxWait is for a clock that was set back while the files were dated.
	maxWait = time.Minute
)

// clock reads the time that a directory's new files get. That lags behind the
// machine's by some milliseconds, and on a network file system is the server's.
type clock struct {
	probe *os.File
	// coarse says that only whole seconds count, as on Lustre and for the make of macOS.
	coarse bool
}

func openClock(dir string) (*clock, error) {
	probe, err := os.CreateTemp(dir, ".pleasetest-clock-")
	if err != nil {
		return nil, err
	}
	c := &clock{probe: probe}
	fraction := time.Unix(1e9, int64(tick))
	setErr := os.Chtimes(probe.Name(), fraction, fraction)
	info, err := probe.Stat()
	if err := cmp.Or(setErr, err); err != nil {
		c.close()
		return nil, err
	}
	c.coarse = !info.ModTime().Equal(fraction) || runtime.GOOS == "darwin"
	return c, nil
}

func (c *clock) close() {
	c.probe.Close()
	os.Remove(c.probe.Name())
}

func (c *clock) now() (stamp, error) {
	if _, err := c.probe.WriteAt([]byte{0}, 0); err != nil {
		return 0, err
	}
	info, err := c.probe.Stat()
	if err != nil {
		return 0, err
	}
	return stampOf(info.ModTime()), nil
}

// next returns a time that is not in the future, and is later than that of any file written so far.
func (c *clock) next(ctx context.Context) (stamp, error) {
	now, err := c.now()
	if err != nil {
		return 0, err
	}
	if c.coarse {
		now += second - 1 - now%second
	}
	return c.after(ctx, now)
}

// after waits until the clock is past a date, and reads it.
func (c *clock) after(ctx context.Context, date stamp) (stamp, error) {
	for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
		now, err := c.now()
		if err != nil || now > date {
			return now, err
		}
		if behind := time.Duration(date - now); behind > maxWait {
			return 0, fmt.Errorf("the clock of the work directory went back by %s", behind.Round(time.Second))
		}
	}
	return 0, ctx.Err()
}
