package e2e

import "testing"

func TestMain(m *testing.M) { Main(m) }

// configuration's GPU stage runs a script that the pull request brings.
const configuration = `
repositories: [example/project]
pacing: {per_minute: 60000, per_hour: 1000000}
categories:
  core: {signers: [core-signer], paths: ["**"]}
gpus:
  nvidia_h100: sm_90
pipelines:
  default:
    stages:
      build: test -f README
      kernels: {needs: build, gpu: true, tags: [cuda12], run: sh kernels.sh}
`

var aChange = map[string]string{"a.txt": "a\n"}

func want[T comparable](t *testing.T, what string, got, expected T) {
	t.Helper()
	if got != expected {
		t.Fatalf("%s: got %v, want %v", what, got, expected)
	}
}
