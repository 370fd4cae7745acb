core-watcher:
- core
label-watcher:
- trk
