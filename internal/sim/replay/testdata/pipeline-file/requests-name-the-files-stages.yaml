base_files:
  .pleasetest.yaml: "pipelines: {default: {stages: {build: make, docs: make html}}}"
steps:
  - open:
      files:
        .pleasetest.yaml: "pipelines: {default: {stages: {build: make, docs: make html, Sanitize: {needs: build, run: make asan}}}}"
  - comment: {by: tester, body: please test on-server}
    expect: {reaction: "-1", run: null}
  - comment: {by: tester, body: please test sanitise}
    expect: {reaction: "-1", run: null, says: ["`Sanitize`"]}
  - comment: {by: tester, body: please test sanitize}
    expect: {run: {}, says: ["`build`", "`Sanitize`"], never_says: ["`docs`"]}
  - finish: success
    expect: {says: ["This pull request changes `.pleasetest.yaml`"], never_says: [drops]}
  - comment: {by: ci-signer, body: "+1"}
    expect: {state: open}
  - comment: {by: tester, body: please test}
  - finish: failure
  - comment: {by: tester, body: retest sanitize}
    expect: {reaction: "+1"}
  - finish: success
    expect: {state: merged}
