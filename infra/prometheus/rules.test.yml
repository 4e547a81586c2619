# promtool test rules rules.test.yml
# Each test has a healthy series beside the faulty one, which must stay quiet.
rule_files: [rules.yml]
evaluation_interval: 30s

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="ingest"}', values: 1x10}
      - {series: 'up{job="windowing", instance="a"}', values: 0x10}
      - {series: 'up{job="windowing", instance="b"}', values: 1x10}
      - {series: 'up{job="inference"}', values: 1x4 0x5}
      - {series: 'up{job="alerts"}', values: 1x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: ServiceDown}
      - eval_time: 7m
        alertname: ServiceDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: One of the four services has no running instance.}

  - interval: 1m
    input_series:
      - {series: 'gatewatch_reachable{job="windowing", component="kafka"}', values: 1x5}
      - {series: 'gatewatch_reachable{job="windowing", component="redis"}', values: 0x5}
    alert_rule_test:
      - eval_time: 2m
        alertname: ComponentUnreachable
        exp_alerts:
          - exp_labels: {severity: critical, job: windowing, component: redis}
            exp_annotations: {summary: windowing cannot reach redis.}

  - interval: 10s
    input_series:
      - {series: 'gatewatch_camera_last_seen_timestamp_seconds{station="s", camera="a"}', values: 0+10x30}
      - {series: 'gatewatch_camera_last_seen_timestamp_seconds{station="s", camera="b"}', values: 0+10x6 60x24}
    alert_rule_test:
      - {eval_time: 90s, alertname: CameraSilent}
      - eval_time: 3m
        alertname: CameraSilent
        exp_alerts:
          - exp_labels: {severity: critical, station: s, camera: b}
            exp_annotations: {summary: Camera b at s sends nothing.}

  - interval: 30s
    input_series:
      - {series: 'gatewatch_consumer_lag{group="small", topic="verdicts"}', values: 0+1x20}
      - {series: 'gatewatch_consumer_lag{group="draining", topic="passages"}', values: 9000-100x20}
      - {series: 'gatewatch_consumer_lag{group="windowing", topic="skeletons"}', values: 0+300x20}
    alert_rule_test:
      - eval_time: 5m
        alertname: LagGrowing
        exp_alerts:
          - exp_labels: {severity: critical, group: windowing, topic: skeletons}
            exp_annotations: {summary: windowing is falling behind on skeletons.}

  - interval: 1m
    input_series:
      - {series: 'gatewatch_fault{station="s", kind="fare_feed_silent", subject="s"}', values: 1x5}
      - {series: 'gatewatch_fault{station="t", kind="fare_feed_silent", subject="t"}', values: 1 0x4}
      - {series: 'gatewatch_fault{station="t", kind="camera_moved", subject="a"}', values: 1x5}
    alert_rule_test:
      - eval_time: 3m
        alertname: FareFeedSilent
        exp_alerts:
          - exp_labels: {severity: warning, station: s}
            exp_annotations: {summary: "No fares are arriving at s, so fare alerts are off."}
      - eval_time: 3m
        alertname: AlertsWithheld
        exp_alerts:
          - exp_labels: {severity: warning, station: t, kind: camera_moved, subject: a}
            exp_annotations: {summary: a at t has the fault camera_moved.}

  - interval: 1m
    input_series:
      - {series: 'gatewatch_passages_total{station="s", gate="busy", direction="in"}', values: 0+20x40}
      - {series: 'gatewatch_alerts_total{station="s", gate="busy", kind="unpaid"}', values: 0+1x40}
      - {series: 'gatewatch_passages_total{station="s", gate="night", direction="in"}', values: 0x20 2x20}
      - {series: 'gatewatch_alerts_total{station="s", gate="night", kind="jump_over"}', values: 0x20 2x20}
      - {series: 'gatewatch_passages_total{station="s", gate="odd", direction="in"}', values: 0+10x40}
      - {series: 'gatewatch_alerts_total{station="s", gate="odd", kind="sneak_under"}', values: 0+5x40}
    alert_rule_test:
      - eval_time: 35m
        alertname: AlertRateAbnormal
        exp_alerts:
          - exp_labels: {severity: warning, station: s, gate: odd}
            exp_annotations: {summary: "Over 30% of the people at odd, s raise an alert."}

  - interval: 1m
    input_series:
      - {series: 'gatewatch_outbox_backlog{station="s", destination="kafka"}', values: 1 0 1 0 1 0 1 0}
      - {series: 'gatewatch_outbox_backlog{station="s", destination="siem"}', values: 1+1x7}
      - {series: 'gatewatch_gaps_total{station="s", camera="a"}', values: 3x7}
      - {series: 'gatewatch_gaps_total{station="s", camera="b"}', values: 0x4 2x2}
      - {series: 'gatewatch_dead_letters_total{topic="skeletons"}', values: 0x7}
      - {series: 'gatewatch_dead_letters_total{topic="fares"}', values: 0x4 1x2}
    alert_rule_test:
      - eval_time: 6m
        alertname: DeliveryStuck
        exp_alerts:
          - exp_labels: {severity: critical, station: s, destination: siem}
            exp_annotations: {summary: Events from s are waiting for siem.}
      - eval_time: 6m
        alertname: SkeletonsLost
        exp_alerts:
          - exp_labels: {severity: warning, station: s, camera: b}
            exp_annotations: {summary: Messages from camera b at s are missing.}
      - eval_time: 6m
        alertname: MessagesRefused
        exp_alerts:
          - exp_labels: {severity: warning, topic: fares}
            exp_annotations: {summary: Messages on fares are going to dead letters.}
