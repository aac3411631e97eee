# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a node that is gone for five minutes
    interval: 1m
    input_series:
      - {series: 'up{job="bundlefabric"}', values: 1x9 0x20}
    alert_rule_test:
      - {alertname: NodeDown, eval_time: 14m}
      - alertname: NodeDown
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, job: bundlefabric}
            exp_annotations:
              summary: The node does not answer, or refuses the token of Prometheus.

  - name: a tenth of the requests failing
    interval: 1m
    input_series:
      - {series: 'bundlefabric_http_requests_total{status="200"}', values: 0+90x60}
      - {series: 'bundlefabric_http_requests_total{status="500"}', values: 0x20 10+10x39}
    alert_rule_test:
      - {alertname: RequestsFail, eval_time: 20m}
      - alertname: RequestsFail
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Over 5% of requests fail. See `bundlefabric logs`, and whether the disk is full.

  - name: a guess every second
    interval: 1m
    input_series:
      - {series: 'bundlefabric_http_requests_total{status="429"}', values: 0+1x20 80+60x39}
    alert_rule_test:
      - {alertname: ManyRequestsRefused, eval_time: 20m}
      - alertname: ManyRequestsRefused
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Somebody is guessing, or is past a rate limit. See `bundlefabric logs --access`.

  - name: a hold that nobody answers
    interval: 1m
    input_series:
      - {series: 'bundlefabric_oldest_hold_age_seconds', values: 0+60x70}
    alert_rule_test:
      - {alertname: HoldWaits, eval_time: 59m}
      - alertname: HoldWaits
        eval_time: 62m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A task has waited over an hour for a person. See `bundlefabric gate list`.

  - name: a new dead letter, and not the old ones
    interval: 1m
    input_series:
      - {series: 'bundlefabric_tasks{outcome="dead_letter"}', values: 3x40 4x10}
    alert_rule_test:
      - {alertname: NoModelAnswers, eval_time: 40m}
      - alertname: NoModelAnswers
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, outcome: dead_letter}
            exp_annotations:
              summary: Tasks were given up because no model answered. Run `bundlefabric doctor`.

  - name: a dollar a minute
    interval: 1m
    input_series:
      - {series: 'bundlefabric_model_cost_dollars_total', values: 500+0.1x60 507+1x20}
    alert_rule_test:
      - {alertname: CostIsHigh, eval_time: 60m}
      - alertname: CostIsHigh
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Models have cost over 10 dollars in an hour.

  - name: friends who are all away, and not having none
    interval: 1m
    input_series:
      - {series: 'bundlefabric_friends{state="connected"}', values: 0x140}
      - {series: 'bundlefabric_friends{state="offline"}', values: 0x70 2x70}
    alert_rule_test:
      - {alertname: NoFriendConnected, eval_time: 70m}
      - alertname: NoFriendConnected
        eval_time: 135m
        exp_alerts:
          - exp_labels: {severity: warning, state: connected}
            exp_annotations:
              summary: No friend is connected, so no revocation arrives. Run `bundlefabric doctor`.

  - name: a failure every minute
    interval: 1m
    input_series:
      - {series: 'bundlefabric_transfers_total{result="failed"}', values: 0x10 1x30 2+1x15}
    alert_rule_test:
      - {alertname: TransfersFail, eval_time: 40m}
      - alertname: TransfersFail
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, result: failed}
            exp_annotations:
              summary: Downloads from other nodes keep failing. Run `bundlefabric doctor`.

  - name: lost lines
    interval: 1m
    input_series:
      - {series: 'bundlefabric_access_log_dropped_total', values: 0x10 40x5}
    alert_rule_test:
      - {alertname: AccessLogLosesLines, eval_time: 10m}
      - alertname: AccessLogLosesLines
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The disk is full, or too slow for the access log.
