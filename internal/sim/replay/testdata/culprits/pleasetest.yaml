style: github
repositories: [example/project]
testers: [developer]
categories:
  core: {signers: [maintainer], paths: ["**"]}
gpus: {nvidia_h100: sm_90}
integration_builds:
  - {branch: main, open_issue: true}
pipelines:
  default:
    stages:
      build:
        run: test ! -e syntax-error && cp -r tests out
        artifacts: [out/]
      # Each file in tests/ is the script of one test.
      test:
        needs: build
        gpu: true
        run: |
          status=0
          for test in ${PLEASETEST_TESTS:-$(ls out)}; do
            test -e "out/$test" || continue
            echo "[ RUN      ] $test"
            if sh "out/$test"; then
              echo "[       OK ] $test (0 ms)"
            else
              printf '%s.cc:3: Failure\nwrong\n[  FAILED  ] %s (0 ms)\n' "$test" "$test"
              status=1
            fi
          done
          exit $status
