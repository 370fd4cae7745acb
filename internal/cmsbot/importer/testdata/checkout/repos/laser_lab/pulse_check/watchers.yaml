lab-watcher: [".*"]
