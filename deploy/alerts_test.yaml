# promtool test rules deploy/alerts_test.yaml
# All is well for an hour, and then all goes wrong.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="pleasetest",instance="a"}', values: 0x120}
      - {series: 'up{job="pleasetest",instance="b"}', values: 1x60 0x60}
      - {series: 'pleasetest_drained_cards{flavour="nvidia_h100"}', values: 0x60 1x60}
      - {series: pleasetest_database_up, values: 1x60 0x60}
      - {series: 'pleasetest_deliveries_total{outcome="stored"}', values: 0+5x120}
      - {series: 'pleasetest_deliveries_total{outcome="failed"}', values: 0x60 1+1x60}
      - {series: 'pleasetest_backlog_age_seconds{lane="inbox"}', values: 2x60 60+60x60}
      - {series: 'pleasetest_backlog_age_seconds{lane="outbox"}', values: 900x60 3000+60x60}
      - {series: 'pleasetest_parked_threads{lane="inbox",instance="a"}', values: 0x60 1x60}
      - {series: 'pleasetest_parked_threads{lane="inbox",instance="b"}', values: 0x60 1x60}
      - {series: 'pleasetest_github_rate_remaining{installation="1"}', values: 4000x60 100x60}
      - {series: 'pleasetest_github_rate_limit{installation="1"}', values: 5000x120}
      - {series: 'pleasetest_github_writes_remaining{installation="1",window="hour"}', values: 400x60 75x60}
      - {series: 'pleasetest_github_writes_limit{installation="1",window="hour"}', values: 500x120}
      - {series: 'pleasetest_github_writes_remaining{installation="1",window="minute"}', values: 0x120}
      - {series: 'pleasetest_github_writes_limit{installation="1",window="minute"}', values: 80x120}
      - {series: pleasetest_last_sweep_timestamp_seconds, values: 0+60x60 3600x60}
      - {series: 'pleasetest_queue_live_runners{flavour="nvidia_h100"}', values: 0x120}
      - {series: 'pleasetest_queue_jobs{flavour="nvidia_h100"}', values: 0x60 3x60}
      - {series: 'pleasetest_queue_live_runners{flavour="cpu"}', values: 2x120}
      - {series: 'pleasetest_queue_jobs{flavour="cpu"}', values: 9x120}
      - {series: 'pleasetest_queue_oldest_wait_seconds{flavour="cpu"}', values: 600x60 3000+60x60}
      - {series: pleasetest_unadopted_repositories, values: 0x60 1x60}
      - {series: pleasetest_ib_overdue, values: 0x60 1x60}
      - {series: pleasetest_config_reload_failed, values: 0x60 1x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 55m, exp_samples: []}
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 115m
        exp_samples:
          - {value: 1, labels: '{alertname="PleasetestDown"}'}
          - {value: 1, labels: '{alertname="PleasetestDatabaseDown"}'}
          - {value: 1, labels: '{alertname="PleasetestDeliveriesRefused",outcome="failed"}'}
          - {value: 1, labels: '{alertname="PleasetestInboxStuck"}'}
          - {value: 1, labels: '{alertname="PleasetestOutboxStuck"}'}
          - {value: 1, labels: '{alertname="PleasetestThreadsParked",lane="inbox"}'}
          - {value: 1, labels: '{alertname="PleasetestNotAdopted"}'}
          - {value: 1, labels: '{alertname="PleasetestQuotaLow",installation="1"}'}
          - {value: 1, labels: '{alertname="PleasetestWriteBudgetLow",installation="1"}'}
          - {value: 1, labels: '{alertname="PleasetestSweepStale"}'}
          - {value: 1, labels: '{alertname="PleasetestNoRunner",flavour="nvidia_h100"}'}
          - {value: 1, labels: '{alertname="PleasetestCardDrained",flavour="nvidia_h100"}'}
          - {value: 1, labels: '{alertname="PleasetestQueueSlow",flavour="cpu"}'}
          - {value: 1, labels: '{alertname="PleasetestBuildOverdue"}'}
          - {value: 1, labels: '{alertname="PleasetestConfigurationBad"}'}
