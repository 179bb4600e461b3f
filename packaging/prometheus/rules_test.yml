rule_files: [rules.yml]
evaluation_interval: 1m
tests:
  - name: a healthy installation with a blip, a pause and one dead replica alerts nobody
    interval: 1m
    input_series:
      - {series: 'up{job="unstuck", instance="a"}', values: 1x30}
      - {series: 'up{job="unstuck", instance="b"}', values: 0x30}
      - {series: 'unstuck_database_up{job="unstuck", instance="a"}', values: 1x30}
      - {series: 'unstuck_last_sweep_timestamp_seconds{job="unstuck", instance="a"}', values: 0+60x30}
      - {series: 'unstuck_breaker_state{job="unstuck", instance="a", provider="stock", op="place", state="down"}', values: 0x18 1 0x10}
      - {series: 'unstuck_breaker_state{job="unstuck", instance="a", provider="cards", op="place", state="paused"}', values: 1x30}
      - {series: 'unstuck_calls_total{job="unstuck", instance="a", provider="stock", op="place", outcome="done"}', values: 0+99x30}
      - {series: 'unstuck_calls_total{job="unstuck", instance="a", provider="stock", op="place", outcome="unknown"}', values: 0+1x30}
      - {series: 'unstuck_stuck_orders{job="unstuck", instance="a", cause="no_answer", needs_person="false", provider="stock"}', values: 4x30}
      - {series: 'unstuck_outbox_lag_seconds{job="unstuck", instance="a"}', values: 30x30}
      - {series: 'unstuck_alerts_waiting{job="unstuck", instance="a", channel="slack"}', values: 0x30}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}

  - name: nothing answers
    interval: 1m
    input_series:
      - {series: 'up{job="unstuck", instance="a"}', values: 0x5}
    alert_rule_test:
      - alertname: UnstuckDown
        eval_time: 5m
        exp_alerts:
          - {exp_labels: {severity: critical}, exp_annotations: {summary: No replica of unstuck answers}}

  - name: each trouble alerts once, however many replicas report it
    interval: 1m
    input_series:
      - {series: 'unstuck_database_up{job="unstuck", instance="c"}', values: 0x30}
      - {series: 'unstuck_last_sweep_timestamp_seconds{job="unstuck", instance="a"}', values: 60x30}
      - {series: 'unstuck_last_sweep_timestamp_seconds{job="unstuck", instance="b"}', values: 60x30}
      - {series: 'unstuck_breaker_state{job="unstuck", instance="a", provider="stock", op="place", state="credentials"}', values: 1x30}
      - {series: 'unstuck_breaker_state{job="unstuck", instance="b", provider="stock", op="confirm", state="down"}', values: 1x30}
      - {series: 'unstuck_calls_total{job="unstuck", instance="a", provider="cards", op="place", outcome="done"}', values: 0+10x30}
      - {series: 'unstuck_calls_total{job="unstuck", instance="a", provider="cards", op="place", outcome="unknown"}', values: 0+10x30}
      - {series: 'unstuck_stuck_orders{job="unstuck", instance="a", cause="refund_failed", needs_person="true", provider="cards"}', values: 3x30}
      - {series: 'unstuck_stuck_orders{job="unstuck", instance="b", cause="refund_failed", needs_person="true", provider="cards"}', values: 3x30}
      - {series: 'unstuck_stuck_orders{job="unstuck", instance="a", cause="hold_expiring", needs_person="true", provider="cards"}', values: 2x30}
      - {series: 'unstuck_stuck_orders{job="unstuck", instance="b", cause="hold_expiring", needs_person="true", provider="cards"}', values: 2x30}
      - {series: 'unstuck_outbox_lag_seconds{job="unstuck", instance="a"}', values: 0+60x30}
      - {series: 'unstuck_alerts_waiting{job="unstuck", instance="a", channel="slack"}', values: 1x30}
    alert_rule_test:
      - alertname: UnstuckDatabaseUnreadable
        eval_time: 20m
        exp_alerts:
          - {exp_labels: {severity: critical, job: unstuck, instance: c}, exp_annotations: {summary: c cannot read its database}}
      - alertname: UnstuckSweepStopped
        eval_time: 20m
        exp_alerts:
          - {exp_labels: {severity: critical, job: unstuck}, exp_annotations: {summary: No sweep has finished for five minutes}}
      - alertname: UnstuckProviderDown
        eval_time: 20m
        exp_alerts:
          - {exp_labels: {severity: critical, job: unstuck, provider: stock}, exp_annotations: {summary: Calls to stock are held back}}
      - alertname: UnstuckCallsUnanswered
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: unstuck, provider: cards}
            exp_annotations: {summary: Over a fifth of the calls to cards get no definite answer}
      - alertname: UnstuckHoldExpiring
        eval_time: 20m
        exp_alerts:
          - {exp_labels: {severity: critical, job: unstuck}, exp_annotations: {summary: 2 orders have a hold that is about to lapse}}
      - alertname: UnstuckOrdersNeedAPerson
        eval_time: 20m
        exp_alerts:
          - {exp_labels: {severity: warning, job: unstuck, cause: refund_failed}, exp_annotations: {summary: "3 orders need a person: refund_failed"}}
      - alertname: UnstuckNotificationsLate
        eval_time: 20m
        exp_alerts:
          - {exp_labels: {severity: warning, job: unstuck}, exp_annotations: {summary: A notification has not reached the shop in ten minutes}}
      - alertname: UnstuckAlertChannelFailing
        eval_time: 20m
        exp_alerts:
          - {exp_labels: {severity: warning, job: unstuck, channel: slack}, exp_annotations: {summary: Alerts do not reach the channel slack}}
