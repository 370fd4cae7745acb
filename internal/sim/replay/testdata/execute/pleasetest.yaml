style: github
repositories: [example/project]
merge: {automatic: true}
testers: [developer]
categories:
  core: {signers: [maintainer], paths: ["**"]}
gpus: {nvidia_h100: sm_90}
secrets:
  KEY: {file: /nonexistent/key, pull_requests: true}
integration_builds:
  - {branch: main}
pipelines:
  default:
    stages:
      build:
        tags: [large]
        secrets: [KEY]
        run: test "$KEY" = stand-in-for-KEY && test "$PLEASETEST_RUNNER" = cpu && pwd >built-in
        artifacts: [built-in]
      unit:
        needs: build
        run: ./test.sh
      kernels:
        needs: build
        gpu: true
        shards: 3
        run: |
          test "$(cat built-in)" = "$PWD"
          runners=(a b a)
          test "$PLEASETEST_RUNNER" = "nvidia_h100-${runners[PLEASETEST_SHARD]}"
      collectives:
        gpu: {count: 2}
        when: {paths: [comm/]}
        run: "true"
      packaged:
        image: debian
        when: {paths: [comm/]}
        run: "true"
