groups:
  - name: gatewatch
    rules:
      - alert: ServiceDown
        expr: >
          absent(up{job="ingest"} == 1) or absent(up{job="windowing"} == 1)
          or absent(up{job="inference"} == 1) or absent(up{job="alerts"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "One of the four services has no running instance."}

      - alert: ComponentUnreachable
        expr: min by (job, component) (gatewatch_reachable) == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.job }} cannot reach {{ $labels.component }}."}

      - alert: CameraSilent
        expr: time() - max by (station, camera) (gatewatch_camera_last_seen_timestamp_seconds) > 30
        for: 30s
        labels: {severity: critical}
        annotations: {summary: "Camera {{ $labels.camera }} at {{ $labels.station }} sends nothing."}

      - alert: LagGrowing
        expr: >
          sum by (group, topic) (gatewatch_consumer_lag) > 200
          and sum by (group, topic) (deriv(gatewatch_consumer_lag[2m])) > 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.group }} is falling behind on {{ $labels.topic }}."}

      - alert: FareFeedSilent
        expr: max by (station) (gatewatch_fault{kind="fare_feed_silent"}) == 1
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "No fares are arriving at {{ $labels.station }}, so fare alerts are off."}

      - alert: AlertsWithheld
        expr: max by (station, kind, subject) (gatewatch_fault{kind=~"camera_moved|gate_without_fares"}) == 1
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.subject }} at {{ $labels.station }} has the fault {{ $labels.kind }}."}

      # So much fraud at one gate is more likely a fault that accuses innocent people.
      - alert: AlertRateAbnormal
        expr: >
          sum by (station, gate) (increase(gatewatch_alerts_total[30m])) >= 10
          and sum by (station, gate) (increase(gatewatch_alerts_total[30m]))
          > 0.3 * sum by (station, gate) (increase(gatewatch_passages_total[30m]))
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Over 30% of the people at {{ $labels.gate }}, {{ $labels.station }} raise an alert."}

      - alert: DeliveryStuck
        expr: max by (station, destination) (gatewatch_outbox_backlog) > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Events from {{ $labels.station }} are waiting for {{ $labels.destination }}."}

      - alert: SkeletonsLost
        expr: sum by (station, camera) (increase(gatewatch_gaps_total[5m])) > 0
        labels: {severity: warning}
        annotations: {summary: "Messages from camera {{ $labels.camera }} at {{ $labels.station }} are missing."}

      - alert: MessagesRefused
        expr: sum by (topic) (increase(gatewatch_dead_letters_total[5m])) > 0
        labels: {severity: warning}
        annotations: {summary: "Messages on {{ $labels.topic }} are going to dead letters."}
