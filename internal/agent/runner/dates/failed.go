package dates

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"path"
	"regexp"
)

// failedTarget matches "make: *** [Makefile:7: build/table.h] Error 1", in any language.
var failedTarget = regexp.MustCompile(`: \*\*\* \[(?:[^\]]*: )?([^\]]+)\] `)

// outdateFailed dates back what make, by the job's output, could not make. A rule that fails can leave its target,
// and the next job would take that for done.
func (j *Job) outdateFailed(ctx context.Context, output io.Reader) (err error) {
	failed := failedTargets(output)
	if len(failed) == 0 {
		return nil
	}
	for _, c := range j.caches {
		for _, dir := range c.storage.Caches {
			dates := map[string]stamp{}
			walked := walk(ctx, dir, func(name string, modified stamp) error {
				if modified >= j.ready && failed[path.Base(name)] {
					dates[name] = plainSourceTime
				}
				return nil
			})
			err = errors.Join(err, walked, apply(ctx, dir, dates))
		}
	}
	return err
}

// failedTargets returns them without their directories, since make may have run in any.
func failedTargets(output io.Reader) map[string]bool {
	failed, lines := map[string]bool{}, bufio.NewReader(output)
	for {
		line, _, err := lines.ReadLine()
		if err != nil {
			return failed
		}
		if bytes.Contains(line, []byte("*** [")) {
			if match := failedTarget.FindSubmatch(line); match != nil {
				failed[path.Base(string(match[1]))] = true
			}
		}
	}
}
