author: developer
base_files: {test.sh: "#!/bin/sh\nsleep 600\n"}
steps:
  - reload: {replace: {"run: ./test.sh": "run: ./test.sh\n        timeout: 1s"}}
  - open: {files: {a: one}}
    expect: {has: [tests-rejected], says: [time limit]}
