package localrun

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
)

// ReadPipelineFile reads a working tree's file by the rules by which the server reads a commit's.
func ReadPipelineFile(root string, policy *config.PipelineFile) (version ci.FileVersion, err error) {
	if policy == nil {
		return version, nil
	}
	path := root
	var info fs.FileInfo
	for name := range strings.SplitSeq(policy.Path, "/") {
		if info != nil && !info.IsDir() {
			return version, nil
		}
		path = filepath.Join(path, name)
		if info, err = os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			return version, nil
		} else if err != nil {
			return version, err
		}
		// A submodule has a .git of its own.
		if _, err := os.Lstat(filepath.Join(path, ".git")); err == nil || !info.IsDir() && !info.Mode().IsRegular() {
			return ci.FileVersion{Fault: ci.FileIsLink}, nil
		}
	}
	switch {
	case info.IsDir():
		version.Fault = ci.FileIsDirectory
	case info.Size() > config.MaxPipelineFileBytes:
		version.Fault = ci.FileIsTooLarge
	default:
		version.Text, err = os.ReadFile(path)
	}
	return version, err
}
