groups:
  - name: houseguest
    rules:
      - alert: HouseguestStalled
        expr: >-
          time() - houseguest_last_progress_timestamp_seconds > 900
          and houseguest_episodes_remaining > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.edition }} has had no result for 15 minutes."

      - alert: HouseguestCoordinatorGone
        # A run that ends says that nothing remains, if it lingers for a last scrape.
        expr: >-
          last_over_time(houseguest_episodes_remaining[30m]) > 0
          unless houseguest_episodes_remaining
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.edition }} stopped reporting with episodes left."

      - alert: HouseguestErrors
        expr: >-
          sum by (edition) (increase(houseguest_attempts_total{ending="error"}[10m])) >= 5
          and sum by (edition) (increase(houseguest_attempts_total{ending="error"}[10m]))
          > 0.1 * sum by (edition) (increase(houseguest_attempts_total[10m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over 10% of the attempts in {{ $labels.edition }} end as errors."

      - alert: HouseguestOutage
        expr: max by (edition) (houseguest_agent_paused) == 1 or min by (edition) (houseguest_store_up) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.edition }} is waiting for a model service or its store."

      - alert: HouseguestWallSurge
        expr: >-
          sum by (edition) (increase(houseguest_attempts_total{ending="blocked"}[10m])) >= 10
          and sum by (edition) (increase(houseguest_attempts_total{ending="blocked"}[10m]))
          > 0.3 * sum by (edition) (increase(houseguest_attempts_total[10m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over 30% of the attempts in {{ $labels.edition }} meet a wall."

      - alert: HouseguestWorkersLost
        expr: sum by (edition) (increase(houseguest_workers_lost_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.edition }} lost a worker in the last 10 minutes."

      - alert: HouseguestBudget
        expr: houseguest_spent_usd / houseguest_budget_usd >= 0.9
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.edition }} has spent 90% of its budget."
