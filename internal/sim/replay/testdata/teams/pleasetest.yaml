repositories: [example/project]
style: github
merge: {automatic: true, method: rebase}

hold_managers: [example/release]
categories:
  core: {signers: [example/core], paths: [src/]}
branches:
  main: {milestone: Next release}
  stable: {milestone: 3}

gpus:
  amd_mi300x: gfx942
optional_tests:
  gpu: [src/kernels/]

pipelines:
  default:
    stages:
      build: {run: make, tags: [large]}
      gpu: {needs: build, gpu: {count: 2}, run: make gpu-test}
