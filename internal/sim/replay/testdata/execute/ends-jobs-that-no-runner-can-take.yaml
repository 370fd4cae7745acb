author: developer
base_files: {test.sh: "#!/bin/sh\n"}
steps:
  - open: {draft: true, files: {comm/ring.c: one}}
  - comment: {by: developer, body: enable gpu}
  - comment: {by: developer, body: please test}
    expect: {lacks: [tests-approved, tests-started], says: [2 cards on one runner, --container]}
