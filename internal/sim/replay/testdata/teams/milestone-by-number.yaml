base: stable
steps:
  - open: {files: {src/parser.c: fixed}}
    expect: {milestone: 3}
