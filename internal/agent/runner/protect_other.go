//go:build !linux

package runner

// ProtectProcess has an effect on Linux only.
func ProtectProcess() error { return nil }
