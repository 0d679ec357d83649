# Prometheus alert rules for the meters of cistern-micrometer.
# None watches resources in use: a full pool that nobody waits for is doing its job.
groups:
  - name: cistern
    rules:
      - alert: CisternBorrowersWaiting
        # Seconds waited per second is the mean length of the queue, which a gauge can miss between
        # scrapes. The gauge covers waits that have not ended.
        expr: rate(cistern_pool_wait_seconds_sum[2m]) > 1 or cistern_pool_waiting > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'Borrowers have queued for pool {{ $labels.pool }} on {{ $labels.instance }} for 5 minutes.'
          description: Look at hold times and the holders first. Enlarge the pool only if the server has room.

      - alert: CisternTimeouts
        expr: sum without (reason) (increase(cistern_pool_timeouts_total{reason!="closed"}[5m])) > 0
        labels:
          severity: critical
        annotations:
          summary: 'Pool {{ $labels.pool }} on {{ $labels.instance }} is turning borrowers away.'
          description: The timeout's message in the application log names the holders and the likely cause.

      - alert: CisternLeak
        expr: increase(cistern_pool_leaks_total[30m]) > 0
        labels:
          severity: warning
        annotations:
          summary: 'Pool {{ $labels.pool }} on {{ $labels.instance }} has reported a leak.'
          description: The leak report in the application log has the stack of the borrow.

      - alert: CisternCannotOpen
        expr: cistern_pool_failing == 1 and rate(cistern_pool_open_failures_total[2m]) > 0
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: 'Pool {{ $labels.pool }} on {{ $labels.instance }} cannot open resources.'
          description: The application log has the failure. Check the server, the network and the credentials.
