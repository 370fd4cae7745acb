package sandbox

import "github.com/pleasetest/pleasetest/internal/agent/archive"

// Directories are those that a job has for itself, as it sees them: its workspace, and its home, tmp and caches.
func (s *Sandbox) Directories(job Job) (workspace archive.Mount, others []archive.Mount) {
	mount := func(host, inside string, scratch bool) archive.Mount {
		if s.bare(job) {
			inside = host
		}
		return archive.Mount{Inside: inside, Host: host, Scratch: scratch}
	}
	others = []archive.Mount{mount(job.Home, homeDir, true), mount(job.Tmp, tmpDir, true)}
	for _, cache := range job.Storage.cacheMounts {
		others = append(others, mount(cache.host, cache.inside, false))
	}
	return mount(job.HostWorkspace, Workspace, false), others
}
