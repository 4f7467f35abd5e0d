# Alert rules for inturn. The thresholds are starting points.
# Every node reports the same inturn_queue_ gauges, so the rules take their maximum.
groups:
  - name: inturn
    rules:
      - alert: InturnNodeNotReady
        expr: inturn_node_ready == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} starts no jobs"
          description: Its rounds have stopped or its lease has run out. Read its log, and run `inturn doctor`.

      - alert: InturnQueueUnseen
        expr: absent(inturn_queue_readable == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No node reports on the queue
          description: Every node is down or cannot read the database, so the other alerts cannot fire.

      - alert: InturnJobHeld
        expr: max by (type) (inturn_queue_jobs{state="held"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A held {{ $labels.type }} job blocks its lines"
          description: Find it with `inturn jobs --state held`, then retry or cancel it.

      - alert: InturnNoWorker
        expr: >-
          max by (type) (inturn_queue_oldest_ready_seconds) > 60
          and max by (type) (inturn_queue_slots) == 0
          unless max by (type) (inturn_queue_paused) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No worker takes {{ $labels.type }}"
          description: Jobs are ready. Start a worker for this type.

      - alert: InturnBacklog
        expr: >-
          max by (type) (inturn_queue_oldest_ready_seconds) > 300
          and max by (type) (inturn_queue_slots) > 0
          unless max by (type) (inturn_queue_paused) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.type }} jobs wait over five minutes for a worker"
          description: Add workers, or raise the type's limits. `inturn why ID` says which.

      # A line whose jobs keep failing is usually one customer's outage, so it is left out.
      - alert: InturnLongLine
        expr: max(inturn_queue_line_jobs{cause="other"}) > 1000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} jobs wait for one object"
          description: "`inturn status` names it, and `inturn why --object NAME` finds the root."

      - alert: InturnManyLongLines
        expr: max(count without (cause, rank) (inturn_queue_line_jobs{cause=~"failing|other"} > 1000)) >= 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} objects each have over 1,000 jobs waiting"
          description: So many at once are likely to have one cause. `inturn status` names them.

      - alert: InturnAttemptsFailing
        expr: >-
          sum by (type) (rate(inturn_attempts_ended_total{outcome=~"retried|failed"}[10m]))
          / sum by (type) (rate(inturn_attempts_ended_total[10m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over a tenth of {{ $labels.type }} attempts fail"
          description: See the errors with `inturn jobs --state retrying`.

      - alert: InturnLeasesLost
        expr: sum by (type) (increase(inturn_attempts_ended_total{outcome="lost"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Workers died or froze while running {{ $labels.type }}"
          description: The jobs run again. Look for crashes, or for leases that are too short.

      - alert: InturnJobsParked
        expr: max(inturn_queue_jobs{state="parked"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Jobs wait for their type to be declared
          description: "`inturn status` gives the command that declares it."
