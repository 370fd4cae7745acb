package sandbox

import (
	"path/filepath"
	"slices"
	"strings"
)

// Storage is where a job can leave files for later jobs, as host paths.
type Storage struct {
	// Caches are used by no job with other sources meanwhile.
	Caches []string
	// Record is a path beside the caches, which lasts as long as they do and which jobs do not see.
	Record string
	// Mounts are the writable ones.
	Mounts []string
	// Shared says that the job can also write where any other can: in Mounts, or in places unknown.
	Shared bool

	cacheMounts []mount
}

// Reserve chooses the job's caches, and holds them until release is called.
func (s *Sandbox) Reserve(job Job) (storage Storage, release func(), err error) {
	storage.cacheMounts, release, err = s.openCaches(job)
	if err != nil {
		return storage, nil, err
	}
	for _, m := range storage.cacheMounts {
		storage.Caches = append(storage.Caches, m.host)
		storage.Record = filepath.Join(filepath.Dir(m.host), "dates")
	}
	storage.cacheMounts = slices.DeleteFunc(storage.cacheMounts, func(m mount) bool { return job.hasOwnCache(m.inside) })
	for _, m := range s.mounts {
		if m.writable {
			storage.Mounts = append(storage.Mounts, m.host)
		}
	}
	storage.Shared = s.shares(job)
	return storage, release, nil
}

func (s *Sandbox) shares(job Job) bool {
	// A template can name volumes of its own.
	_, preset := presets[strings.TrimSpace(s.options.Container)]
	return s.bare(job) && !s.options.AsIfOn || slices.ContainsFunc(s.mounts, func(m mount) bool { return m.writable }) || job.Image != "" && !preset
}

// KeepsApart says that no other job can write where this one reads.
func (s *Sandbox) KeepsApart(job Job) bool { return !s.shares(job) && !s.lendsCaches(job) }
