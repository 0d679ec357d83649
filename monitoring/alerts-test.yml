# promtool test rules alerts-test.yml
rule_files:
  - alerts.yml
tests:
  - name: a lasting queue alerts, even between scrapes, and a burst does not
    interval: 30s
    input_series:
      - series: cistern_pool_waiting{pool="stuck", instance="app"}
        values: 3+0x30
      - series: cistern_pool_waiting{pool="burst", instance="app"}
        values: 0 9 9 9 0+0x26
      - series: cistern_pool_wait_seconds_sum{pool="burst", instance="app"}
        values: 0 200 400 600+0x27
      - series: cistern_pool_waiting{pool="spiky", instance="app"}
        values: 0+0x30
      - series: cistern_pool_wait_seconds_sum{pool="spiky", instance="app"}
        values: 0+60x30
    alert_rule_test:
      - eval_time: 4m
        alertname: CisternBorrowersWaiting
        exp_alerts: []
      - eval_time: 7m
        alertname: CisternBorrowersWaiting
        exp_alerts:
          - exp_labels: {severity: warning, pool: stuck, instance: app}
            exp_annotations:
              summary: Borrowers have queued for pool stuck on app for 5 minutes.
              description: Look at hold times and the holders first. Enlarge the pool only if the server has room.
          - exp_labels: {severity: warning, pool: spiky, instance: app}
            exp_annotations:
              summary: Borrowers have queued for pool spiky on app for 5 minutes.
              description: Look at hold times and the holders first. Enlarge the pool only if the server has room.

  - name: timeouts alert with their commonest cause, and clear
    interval: 30s
    input_series:
      - series: cistern_pool_diagnoses_total{pool="orders", cause="blocked", instance="app"}
        values: 0+0x4 2+0x25
      - series: cistern_pool_diagnoses_total{pool="orders", cause="slow_work", instance="app"}
        values: 0+0x4 1+0x25
    alert_rule_test:
      - eval_time: 2m
        alertname: CisternTimeouts
        exp_alerts: []
      - eval_time: 3m
        alertname: CisternTimeouts
        exp_alerts:
          - exp_labels: {severity: critical, pool: orders, instance: app, cause: blocked}
            exp_annotations:
              summary: 'Pool orders on app is turning borrowers away: blocked.'
              description: The timeout's message in the application log names the holders and the likely cause.
      - eval_time: 9m
        alertname: CisternTimeouts
        exp_alerts: []

  - name: one leak alerts, and a restart does not
    interval: 30s
    input_series:
      - series: cistern_pool_leaks_total{pool="orders", instance="app"}
        values: 0+0x4 1+0x25
      - series: cistern_pool_leaks_total{pool="restarted", instance="app"}
        values: 7+0x4 0+0x25
    alert_rule_test:
      - eval_time: 2m
        alertname: CisternLeak
        exp_alerts: []
      - eval_time: 10m
        alertname: CisternLeak
        exp_alerts:
          - exp_labels: {severity: warning, pool: orders, instance: app}
            exp_annotations:
              summary: Pool orders on app has reported a leak.
              description: The leak report in the application log has the stack of the borrow.

  - name: an outage alerts, and one failure in a pool that then goes unused does not
    interval: 30s
    input_series:
      - series: cistern_pool_failing{pool="orders", instance="app"}
        values: 1+0x30
      - series: cistern_pool_open_failures_total{pool="orders", instance="app"}
        values: 0+30x30
      - series: cistern_pool_failing{pool="unused", instance="app"}
        values: 0 1+0x29
      - series: cistern_pool_open_failures_total{pool="unused", instance="app"}
        values: 0 1+0x29
    alert_rule_test:
      - eval_time: 2m
        alertname: CisternCannotOpen
        exp_alerts: []
      - eval_time: 5m
        alertname: CisternCannotOpen
        exp_alerts:
          - exp_labels: {severity: critical, pool: orders, instance: app}
            exp_annotations:
              summary: Pool orders on app cannot open resources.
              description: The application log has the failure. Check the server, the network and the credentials.

  - name: many cut calls, an unknown commit and abandoned work alert, and a few cut calls do not
    interval: 30s
    input_series:
      - series: cistern_pool_deadlines_expired_total{pool="many", phase="call"}
        values: 0+10x30
      - series: cistern_pool_deadlines_expired_total{pool="few", phase="call"}
        values: 0+1x30
      - series: cistern_pool_hold_seconds_count{pool="many"}
        values: 0+100x30
      - series: cistern_pool_hold_seconds_count{pool="few"}
        values: 0+100x30
      - series: cistern_pool_unknown_commits_total{pool="unsure"}
        values: 0 1+0x29
      - series: cistern_pool_abandoned{pool="stuck"}
        values: 2+0x30
    promql_expr_test:
      - eval_time: 10m
        expr: count by (alertname, pool) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="CisternCallsCut", pool="many"}', value: 1}
          - {labels: '{alertname="CisternUnknownCommit", pool="unsure"}', value: 1}
          - {labels: '{alertname="CisternAbandoned", pool="stuck"}', value: 1}
