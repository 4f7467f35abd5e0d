# Tests of the rules. Run them with: promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: one dead customer, and another that is paused, raise no alert
    interval: 1m
    input_series:
      # Each first attempt of the customer's next job shows the line under "other" for a while.
      - series: inturn_queue_line_jobs{instance="a", cause="failing", rank="1"}
        values: 3000x9 0x1 3000x9 0x1 3000x9
      - series: inturn_queue_line_jobs{instance="a", cause="other", rank="1"}
        values: 2x9 3000x1 2x9 3000x1 2x9
      - {series: 'inturn_queue_line_jobs{instance="a", cause="paused", rank="1"}', values: 9000x33}
      - {series: 'inturn_queue_longest_line{instance="a"}', values: 9000x33}
      - {series: 'inturn_queue_readable{instance="a"}', values: 1x33}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 33m, exp_samples: []}

  - name: the same failing line on five nodes is still one line
    interval: 1m
    input_series:
      - {series: 'inturn_queue_line_jobs{instance="a", cause="failing", rank="1"}', values: 3000x20}
      - {series: 'inturn_queue_line_jobs{instance="b", cause="failing", rank="1"}', values: 3000x20}
      - {series: 'inturn_queue_line_jobs{instance="c", cause="failing", rank="1"}', values: 3000x20}
      - {series: 'inturn_queue_line_jobs{instance="d", cause="failing", rank="1"}', values: 3000x20}
      - {series: 'inturn_queue_line_jobs{instance="e", cause="failing", rank="1"}', values: 3000x20}
    alert_rule_test:
      - {alertname: InturnManyLongLines, eval_time: 20m, exp_alerts: []}

  - name: a long line behind a job that does not fail
    interval: 1m
    input_series:
      - {series: 'inturn_queue_line_jobs{instance="a", cause="other", rank="1"}', values: 1500x20}
    alert_rule_test:
      - {alertname: InturnLongLine, eval_time: 9m, exp_alerts: []}
      - alertname: InturnLongLine
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 1500 jobs wait for one object
              description: "`inturn status` names it, and `inturn why --object NAME` finds the root."

  - name: five customers fail at once
    interval: 1m
    input_series:
      - {series: 'inturn_queue_line_jobs{instance="a", cause="failing", rank="1"}', values: 3000x30}
      - {series: 'inturn_queue_line_jobs{instance="a", cause="failing", rank="2"}', values: 3000x30}
      - {series: 'inturn_queue_line_jobs{instance="a", cause="failing", rank="3"}', values: 3000x30}
      - {series: 'inturn_queue_line_jobs{instance="a", cause="failing", rank="4"}', values: 3000x30}
      - {series: 'inturn_queue_line_jobs{instance="a", cause="failing", rank="5"}', values: 0+100x30}
    alert_rule_test:
      - {alertname: InturnManyLongLines, eval_time: 20m, exp_alerts: []}
      - alertname: InturnManyLongLines
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 5 objects each have over 1,000 jobs waiting
              description: So many at once are likely to have one cause. `inturn status` names them.

  - name: each other rule fires for its fault, and not for a paused type
    interval: 1m
    input_series:
      - {series: 'inturn_node_ready{instance="a"}', values: 0x20}
      - {series: 'inturn_queue_readable{instance="a"}', values: 0x20}
      - {series: 'inturn_queue_jobs{type="held", state="held"}', values: 1x20}
      - {series: 'inturn_queue_jobs{type="", state="parked"}', values: 1x20}
      - {series: 'inturn_queue_oldest_ready_seconds{type="alone"}', values: 600x20}
      - {series: 'inturn_queue_slots{type="alone"}', values: 0x20}
      - {series: 'inturn_queue_oldest_ready_seconds{type="slow"}', values: 600x20}
      - {series: 'inturn_queue_slots{type="slow"}', values: 10x20}
      - {series: 'inturn_queue_oldest_ready_seconds{type="paused"}', values: 600x20}
      - {series: 'inturn_queue_slots{type="paused"}', values: 10x20}
      - {series: 'inturn_queue_paused{type="paused"}', values: 1x20}
      - {series: 'inturn_attempts_ended_total{type="bad", outcome="completed"}', values: 0+10x20}
      - {series: 'inturn_attempts_ended_total{type="bad", outcome="retried"}', values: 0+10x20}
      - {series: 'inturn_attempts_ended_total{type="lost", outcome="lost"}', values: 0x15 1x4}
    promql_expr_test:
      - expr: count by (alertname, type) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="InturnNodeNotReady"}', value: 1}
          - {labels: '{alertname="InturnQueueUnseen"}', value: 1}
          - {labels: '{alertname="InturnJobHeld", type="held"}', value: 1}
          - {labels: '{alertname="InturnJobsParked"}', value: 1}
          - {labels: '{alertname="InturnNoWorker", type="alone"}', value: 1}
          - {labels: '{alertname="InturnBacklog", type="slow"}', value: 1}
          - {labels: '{alertname="InturnAttemptsFailing", type="bad"}', value: 1}
          - {labels: '{alertname="InturnLeasesLost", type="lost"}', value: 1}
