gpu-people:
- gpu-watcher
- gpu-watcher-2
