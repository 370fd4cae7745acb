# The check's Re-run button works for testers only.
writers: [author]
steps:
  - open: {files: {src/parser.c: fixed}}
  - finish: failure
    expect: {has: [tests-rejected]}
  - rerun: {by: outsider}
    expect: {has: [tests-rejected]}
  - rerun: {by: maintainer}
    expect: {has: [tests-started], check: pending}
  - finish: success
    expect: {has: [tests-approved]}
