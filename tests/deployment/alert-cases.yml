# For `promtool test rules`. Each alert fires for the edition `ill`, and never for `well`.
rule_files: [../../infra/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - name: a stall
    interval: 1m
    input_series:
      - {series: 'houseguest_last_progress_timestamp_seconds{edition="ill"}', values: '0+0x30'}
      - {series: 'houseguest_episodes_remaining{edition="ill"}', values: '5+0x30'}
      - {series: 'houseguest_last_progress_timestamp_seconds{edition="well"}', values: '0+0x30'}
      - {series: 'houseguest_episodes_remaining{edition="well"}', values: '0+0x30'}
    alert_rule_test:
      - {alertname: HouseguestStalled, eval_time: 14m, exp_alerts: []}
      - alertname: HouseguestStalled
        eval_time: 17m
        exp_alerts:
          - exp_labels: {edition: ill, severity: critical}
            exp_annotations: {summary: "ill has had no result for 15 minutes."}
  - name: a dead coordinator
    interval: 1m
    input_series:
      - {series: 'houseguest_episodes_remaining{edition="ill"}', values: '9 8 7 stale'}
      - {series: 'houseguest_episodes_remaining{edition="well"}', values: '9 4 0 stale'}
    alert_rule_test:
      - {alertname: HouseguestCoordinatorGone, eval_time: 3m, exp_alerts: []}
      - alertname: HouseguestCoordinatorGone
        eval_time: 8m
        exp_alerts:
          - exp_labels: {edition: ill, severity: critical}
            exp_annotations: {summary: "ill stopped reporting with episodes left."}
  - name: errors
    interval: 1m
    input_series:
      - {series: 'houseguest_attempts_total{edition="ill",ending="error"}', values: '0+0x10 10+10x20'}
      - {series: 'houseguest_attempts_total{edition="ill",ending="answered"}', values: '0+10x30'}
      - {series: 'houseguest_attempts_total{edition="well",ending="error"}', values: '0+2x30'}
      - {series: 'houseguest_attempts_total{edition="well",ending="answered"}', values: '0+100x30'}
    alert_rule_test:
      - {alertname: HouseguestErrors, eval_time: 10m, exp_alerts: []}
      - alertname: HouseguestErrors
        eval_time: 25m
        exp_alerts:
          - exp_labels: {edition: ill, severity: warning}
            exp_annotations: {summary: "Over 10% of the attempts in ill end as errors."}
  - name: walls
    interval: 1m
    input_series:
      - {series: 'houseguest_attempts_total{edition="ill",ending="blocked"}', values: '0+0x10 10+10x20'}
      - {series: 'houseguest_attempts_total{edition="ill",ending="answered"}', values: '0+10x30'}
      - {series: 'houseguest_attempts_total{edition="well",ending="blocked"}', values: '0+2x30'}
      - {series: 'houseguest_attempts_total{edition="well",ending="answered"}', values: '0+100x30'}
    alert_rule_test:
      - {alertname: HouseguestWallSurge, eval_time: 10m, exp_alerts: []}
      - alertname: HouseguestWallSurge
        eval_time: 25m
        exp_alerts:
          - exp_labels: {edition: ill, severity: warning}
            exp_annotations: {summary: "Over 30% of the attempts in ill meet a wall."}
  - name: an outage
    interval: 1m
    input_series:
      - {series: 'houseguest_agent_paused{edition="ill",agent="a"}', values: '0+0x4 1+0x10'}
      - {series: 'houseguest_agent_paused{edition="well",agent="a"}', values: '0+0x15'}
      - {series: 'houseguest_store_up{edition="well"}', values: '1+0x15'}
    alert_rule_test:
      - {alertname: HouseguestOutage, eval_time: 5m, exp_alerts: []}
      - alertname: HouseguestOutage
        eval_time: 9m
        exp_alerts:
          - exp_labels: {edition: ill, severity: warning}
            exp_annotations: {summary: "ill is waiting for a model service or its store."}
  - name: a lost worker
    interval: 1m
    input_series:
      - {series: 'houseguest_workers_lost_total{edition="ill"}', values: '0+0x5 1+0x10'}
      - {series: 'houseguest_workers_lost_total{edition="well"}', values: '0+0x15'}
    alert_rule_test:
      - {alertname: HouseguestWorkersLost, eval_time: 4m, exp_alerts: []}
      - alertname: HouseguestWorkersLost
        eval_time: 8m
        exp_alerts:
          - exp_labels: {edition: ill, severity: warning}
            exp_annotations: {summary: "ill lost a worker in the last 10 minutes."}
  - name: the budget
    interval: 1m
    input_series:
      - {series: 'houseguest_spent_usd{edition="ill"}', values: '0+10x10'}
      - {series: 'houseguest_budget_usd{edition="ill"}', values: '100+0x10'}
      - {series: 'houseguest_spent_usd{edition="well"}', values: '0+10x10'}
    alert_rule_test:
      - {alertname: HouseguestBudget, eval_time: 8m, exp_alerts: []}
      - alertname: HouseguestBudget
        eval_time: 9m
        exp_alerts:
          - exp_labels: {edition: ill, severity: warning}
            exp_annotations: {summary: "ill has spent 90% of its budget."}
