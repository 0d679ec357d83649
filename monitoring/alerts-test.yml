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

  - name: one timeout alerts and clears, and a shutdown does not alert
    interval: 30s
    input_series:
      - series: cistern_pool_timeouts_total{pool="orders", reason="timeout", instance="app"}
        values: 0+0x4 1+0x25
      - series: cistern_pool_timeouts_total{pool="stopping", reason="closed", instance="app"}
        values: 0+5x30
    alert_rule_test:
      - eval_time: 2m
        alertname: CisternTimeouts
        exp_alerts: []
      - eval_time: 3m
        alertname: CisternTimeouts
        exp_alerts:
          - exp_labels: {severity: critical, pool: orders, instance: app}
            exp_annotations:
              summary: Pool orders on app is turning borrowers away.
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
