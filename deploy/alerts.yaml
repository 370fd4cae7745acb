# Example alert rules for Prometheus. They expect the scrape job to be named pleasetest.
# Gauges that come from the database are the same on every replica, hence the max and min.
groups:
  - name: pleasetest
    rules:
      - alert: PleasetestDown
        expr: absent(up{job="pleasetest"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: No server answers.}
      - alert: PleasetestDatabaseDown
        expr: pleasetest_database_up == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: A server cannot read its database.}
      - alert: PleasetestDeliveriesRefused
        expr: sum by (outcome) (increase(pleasetest_deliveries_total{outcome="failed"}[10m])) > 0
        labels: {severity: critical}
        annotations: {summary: Webhooks could not be stored. Check the disk.}
      - alert: PleasetestInboxStuck
        expr: max(pleasetest_backlog_age_seconds{lane="inbox"}) > 300
        for: 5m
        labels: {severity: critical}
        annotations: {summary: Events wait to be read.}
      - alert: PleasetestOutboxStuck
        # A spent budget can hold a write for an hour.
        expr: max(pleasetest_backlog_age_seconds{lane="outbox"}) > 3600
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Writes wait to be sent to GitHub.}
      - alert: PleasetestThreadsParked
        expr: max by (lane) (pleasetest_parked_threads) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: Some work always fails. Run `pleasetest parked list`.}
      - alert: PleasetestNotAdopted
        expr: max(pleasetest_unadopted_repositories) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: A repository gets no answer until it is adopted. Run `pleasetest doctor`.}
      - alert: PleasetestQuotaLow
        expr: min by (installation) (pleasetest_github_rate_remaining / pleasetest_github_rate_limit) < 0.1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: GitHub's hourly quota is nearly spent.}
      - alert: PleasetestWriteBudgetLow
        expr: min by (installation) (pleasetest_github_writes_remaining{window="hour"} / pleasetest_github_writes_limit) < 0.2
          or min by (installation) (pleasetest_github_other_writes_remaining{window="hour"} / pleasetest_github_other_writes_limit) < 0.2
        for: 15m
        labels: {severity: warning}
        annotations: {summary: An hourly budget of writes is nearly spent.}
      - alert: PleasetestSweepStale
        expr: time() - max(pleasetest_last_sweep_timestamp_seconds) > 1800
        for: 10m
        labels: {severity: warning}
        annotations: {summary: No sweep has succeeded for half an hour.}
      - alert: PleasetestNoRunner
        # Only while jobs wait, since a launcher's flavour has no runner when idle.
        expr: max by (flavour) (pleasetest_queue_live_runners) == 0 and max by (flavour) (pleasetest_queue_jobs) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Jobs wait for a flavour that has no runner.}
      - alert: PleasetestCardDrained
        # A drain ends only when an admin ends it.
        expr: max by (flavour) (pleasetest_drained_cards) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: A card is drained. `pleasetest runner list` says which and why.}
      - alert: PleasetestQueueSlow
        expr: max by (flavour) (pleasetest_queue_oldest_wait_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations: {summary: A job has waited for over an hour.}
      - alert: PleasetestNoRoom
        expr: sum(increase(pleasetest_storage_refused_total[1h])) > 0 or max(pleasetest_storage_free_bytes) < max(pleasetest_storage_reserve_bytes) / 2
        for: 5m
        labels: {severity: warning}
        annotations: {summary: The data directory has no room. Run `pleasetest doctor`.}
      - alert: PleasetestBuildOverdue
        expr: max(pleasetest_ib_overdue) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: An integration build has not started. Run `pleasetest ib list`.}
      - alert: PleasetestConfigurationBad
        expr: pleasetest_config_reload_failed == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: A reload failed. The server would not start with this file.}
