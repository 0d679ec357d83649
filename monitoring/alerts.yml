# Prometheus alert rules for the meters of cistern-micrometer.
# None watches resources in use: a full pool that nobody waits for is doing its job.
groups:
  - name: cistern
    rules:
      # While a pool turns borrowers away, CisternTimeouts names the commonest cause, and the alerts for
      # what follows from it keep quiet.
      - record: cistern:turned_away
        expr: increase(cistern_pool_diagnoses_total[5m]) > 0
      - record: cistern:main_cause
        expr: cistern:turned_away >= ignoring (cause) group_left max without (cause) (cistern:turned_away)

      - alert: CisternBorrowersWaiting
        # Seconds waited per second is the mean length of the queue, which a gauge can miss between
        # scrapes. The gauge covers waits that have not ended.
        expr: (rate(cistern_pool_wait_seconds_sum[2m]) > 1 or cistern_pool_waiting > 0) unless ignoring (cause) cistern:main_cause
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'Borrowers have queued for pool {{ $labels.pool }} on {{ $labels.instance }} for 5 minutes.'
          description: Look at hold times and the holders first. Enlarge the pool only if the server has room.

      - alert: CisternTimeouts
        expr: cistern:main_cause
        labels:
          severity: critical
        annotations:
          summary: 'Pool {{ $labels.pool }} on {{ $labels.instance }} is turning borrowers away: {{ $labels.cause }}.'
          description: The timeout's message in the application log names the holders and the likely cause.

      - alert: CisternLeak
        expr: increase(cistern_pool_leaks_total[30m]) > 0 unless ignoring (cause) cistern:main_cause{cause="leak"}
        labels:
          severity: warning
        annotations:
          summary: 'Pool {{ $labels.pool }} on {{ $labels.instance }} has reported a leak.'
          description: The leak report in the application log has the stack of the borrow.

      - alert: CisternCannotOpen
        expr: cistern_pool_failing == 1 and rate(cistern_pool_open_failures_total[2m]) > 0 unless ignoring (cause) cistern:main_cause{cause="unreachable"}
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: 'Pool {{ $labels.pool }} on {{ $labels.instance }} cannot open resources.'
          description: The application log has the failure. Check the server, the network and the credentials.

      - alert: CisternCallsCut
        expr: >-
          sum without (phase) (rate(cistern_pool_deadlines_expired_total{phase="call"}[5m]))
          > 0.05 * rate(cistern_pool_hold_seconds_count[5m]) unless ignoring (cause) cistern:main_cause
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Deadlines end the calls of over 5% of the borrowers of pool {{ $labels.pool }}.
          description: Look for a slow query or a lock with cistern doctor.

      - alert: CisternUnknownCommit
        expr: increase(cistern_pool_unknown_commits_total[30m]) > 0
        labels:
          severity: warning
        annotations:
          summary: Pool {{ $labels.pool }} does not know whether a commit was stored.
          description: Look the write up before repeating it.

      - alert: CisternAbandoned
        expr: cistern_pool_abandoned > 0 unless ignoring (cause) cistern:main_cause
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Work that pool {{ $labels.pool }} gave up on has not ended.
          description: It may hold locks on the server. Find it with cistern doctor.
