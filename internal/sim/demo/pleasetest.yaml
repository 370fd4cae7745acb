# The demo's project: signatures by comment, and tests on two kinds of card.
repositories: [example/externals]
release_category: release
testers: [tester]
# One visitor plays everybody, and need not wait after their own push.
rules: {push_quiet_time: 0}

categories:
  externals: {signers: [externals-signer], paths: ["**"]}
  gpu: [gpu-signer]
  release: [release-manager]

gpus:
  nvidia_h100: sm_90
  amd_mi300x: gfx942

integration_builds:
  - {branch: main, after_merge: true}
  # The story starts these, in place of a nightly schedule.
  - {branch: next, gpus: nvidia_h100}
comparisons:
  - {numbers: package size MB, increase: 30%}

pipelines:
  default:
    stages:
      build: {run: sh ci/build.sh, env: {DEMO_PACE: PACE_FILE}}
      gpu-tests: {needs: build, gpu: true, run: sh ci/gpu-tests.sh, env: {DEMO_PACE: PACE_FILE, DEMO_BAD_CARD: BAD_CARD_FILE}}
