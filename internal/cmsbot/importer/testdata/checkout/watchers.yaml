# Each pattern is matched from the start of a path.
watcher:
- RecoTracker/
- DataFormats/Com
gpu-people:
- .*[Aa]lpaka
