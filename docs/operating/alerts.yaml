# For `rule_files` in prometheus.yml. They expect the scrape job to be named bundlefabric.
groups:
  - name: bundlefabric
    rules:
      - alert: NodeDown
        expr: up{job="bundlefabric"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The node does not answer, or refuses the token of Prometheus.

      - alert: RequestsFail
        expr: |
          sum by (instance) (rate(bundlefabric_http_requests_total{status="500"}[10m]))
            / sum by (instance) (rate(bundlefabric_http_requests_total[10m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of requests fail. See `bundlefabric logs`, and whether the disk is full.

      - alert: ManyRequestsRefused
        expr: sum by (instance) (rate(bundlefabric_http_requests_total{status=~"401|429"}[10m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Somebody is guessing, or is past a rate limit. See `bundlefabric logs --access`.

      - alert: HoldWaits
        expr: bundlefabric_oldest_hold_age_seconds > 3600
        labels: {severity: warning}
        annotations:
          summary: A task has waited over an hour for a person. See `bundlefabric gate list`.

      - alert: NoModelAnswers
        expr: delta(bundlefabric_tasks{outcome="dead_letter"}[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Tasks were given up because no model answered. Run `bundlefabric doctor`.

      - alert: CostIsHigh
        expr: increase(bundlefabric_model_cost_dollars_total[1h]) > 10
        labels: {severity: warning}
        annotations:
          summary: Models have cost over 10 dollars in an hour.

      - alert: NoFriendConnected
        expr: |
          bundlefabric_friends{state="connected"} == 0
            and ignoring (state) bundlefabric_friends{state="offline"} > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: No friend is connected, so no revocation arrives. Run `bundlefabric doctor`.

      - alert: TransfersFail
        expr: increase(bundlefabric_transfers_total{result="failed"}[30m]) > 5
        labels: {severity: warning}
        annotations:
          summary: Downloads from other nodes keep failing. Run `bundlefabric doctor`.

      - alert: AccessLogLosesLines
        expr: increase(bundlefabric_access_log_dropped_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The disk is full, or too slow for the access log.
