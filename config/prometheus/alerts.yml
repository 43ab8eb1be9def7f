# "page" needs someone now; "ticket" can wait for the morning.
groups:
  - name: edgelink-redirects
    rules:
      - record: edgelink:unavailable:ratio_rate5m
        expr: >
          sum(rate(edgelink_answers_total{status="503"}[5m]))
          / sum(rate(edgelink_answers_total[5m]))
      - record: edgelink:unavailable:ratio_rate30m
        expr: >
          sum(rate(edgelink_answers_total{status="503"}[30m]))
          / sum(rate(edgelink_answers_total[30m]))
      - record: edgelink:unavailable:ratio_rate1h
        expr: >
          sum(rate(edgelink_answers_total{status="503"}[1h]))
          / sum(rate(edgelink_answers_total[1h]))
      - record: edgelink:unavailable:ratio_rate6h
        expr: >
          sum(rate(edgelink_answers_total{status="503"}[6h]))
          / sum(rate(edgelink_answers_total[6h]))
      - record: edgelink:answers:rate5m
        expr: sum(rate(edgelink_answers_total[5m]))
      - record: edgelink:not_found:ratio_rate5m
        expr: sum(rate(edgelink_answers_total{status="404"}[5m])) / edgelink:answers:rate5m
      # Of links that exist, so that a scanner does not look like a cold cache.
      - record: edgelink:hits:ratio_rate5m
        expr: >
          sum(rate(edgelink_answers_total{status=~"30.|410", source="shm"}[5m]))
          / (sum(rate(edgelink_answers_total{status=~"30.|410"}[5m])) > 0)

      # 99.99% leaves a budget of 0.0001. The short window ends the alert soon after the fault.
      - alert: EdgelinkFastBurn
        expr: >
          edgelink:unavailable:ratio_rate1h > 14.4 * 0.0001
          and edgelink:unavailable:ratio_rate5m > 14.4 * 0.0001
        for: 2m
        labels: {severity: page}
        annotations:
          summary: 503s have used 2% of the month's error budget in an hour. Run edgelink doctor.
      - alert: EdgelinkSlowBurn
        expr: >
          edgelink:unavailable:ratio_rate6h > 6 * 0.0001
          and edgelink:unavailable:ratio_rate30m > 6 * 0.0001
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: 503s have used 5% of the month's error budget in 6 hours. Check backend errors.
      # The filter of known codes makes a scanner's guesses wait, by design.
      - alert: EdgelinkSlowRedirects
        expr: >
          histogram_quantile(0.99,
            sum by (instance, le)
              (rate(edgelink_answer_duration_seconds_bucket{source!="filter"}[5m]))) > 0.01
          and sum by (instance) (rate(edgelink_answer_duration_seconds_count{source!="filter"}[5m])) > 1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "p99 on {{ $labels.instance }} is over 10 ms. See which source is slow."
      - alert: EdgelinkHitRateFalling
        expr: >
          edgelink:hits:ratio_rate5m < avg_over_time(edgelink:hits:ratio_rate5m[6h] offset 30m) - 0.15
          and edgelink:answers:rate5m > 1
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: The zone's hit rate is 15 points below its usual. Check evictions, and run edgelink tune.
      - alert: EdgelinkNotFoundRising
        expr: >
          edgelink:not_found:ratio_rate5m > 0.05
          and edgelink:not_found:ratio_rate5m > 3
            * sum(rate(edgelink_answers_total{status="404"}[6h] offset 30m))
            / sum(rate(edgelink_answers_total[6h] offset 30m))
          and edgelink:answers:rate5m > 1
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: 404s are three times their usual share. Look for a scanner, a misprinted link or a wrong edgelink_domain.
      - alert: EdgelinkEdgeLagging
        expr: edgelink_log_lag_seconds > 5 or edgelink_zone_ready == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} is behind the change log and may serve disabled links. Check that it reaches the primary."
      - alert: EdgelinkEdgeBehindHead
        expr: max(edgelink_edges_behind_seconds) > 10
        for: 1m
        labels: {severity: page}
        annotations:
          summary: An edge has not applied the primary's latest changes, and may follow a retired one. `edgelink doctor` names it.
      - alert: EdgelinkKnownCodesFull
        expr: edgelink_known_codes > edgelink_known_codes_capacity
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} has outgrown its filter of known codes. Raise edgelink_known_codes."
      - alert: EdgelinkBackendDown
        expr: edgelink_backend_breaker_open > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} cannot reach {{ $labels.backend }}. Its error log says why."
      - alert: EdgelinkTargetDown
        expr: up{job=~"edgelink-(edge|service)"} == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."

  - name: edgelink-service
    rules:
      - alert: EdgelinkPurgesStuck
        expr: >
          max by (cdn) (edgelink_purge_oldest_age_seconds) > 120
          or max by (cdn) (edgelink_purge_bad_credentials) == 1
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.cdn }} is not being purged and may serve disabled links. Run edgelink doctor."
      - alert: EdgelinkChangesStuck
        expr: max(edgelink_outbox_changes) > 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: Changes wait for a Citus worker, so edges may serve disabled links. Run edgelink doctor.
      - alert: EdgelinkApiFailing
        expr: >
          sum(rate(edgelink_api_requests_total{status=~"5..", route=~"/api/.*"}[5m]))
          / sum(rate(edgelink_api_requests_total{route=~"/api/.*"}[5m])) > 0.05
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Over 5% of API requests fail. The service's log says why.
      - alert: EdgelinkClicksDelayed
        expr: min(edgelink_click_lag_seconds) > 300
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Click counts are over 5 minutes late. Check Redis and the service's log.
      # A loss may be over in seconds, so these fire at once and stay for a while.
      - alert: EdgelinkClicksLost
        expr: >-
          max(increase(edgelink_clicks_lost_total[30m])) > 0
          or sum(increase(edgelink_clicks_dropped_total[30m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: Clicks were lost in Redis or dropped by an edge. `edgelink doctor` says where.
      - alert: EdgelinkCdnLogsStopped
        expr: max(edgelink_cdn_log_silence_seconds) > 3600
        labels: {severity: ticket}
        annotations:
          summary: A CDN has pushed no logs for an hour. `edgelink doctor` names its API key.
      - alert: EdgelinkKafkaOverflow
        expr: max(increase(edgelink_kafka_overflow_clicks_total[30m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: The backlog for Kafka is full, so some clicks will never be published.
      - alert: EdgelinkKafkaBehind
        expr: max(edgelink_kafka_backlog_age_seconds) > 300
        labels: {severity: ticket}
        annotations:
          summary: Clicks have waited for Kafka for over 5 minutes. The service's log says why.
      - alert: EdgelinkWorkDropped
        expr: sum by (kind) (increase(edgelink_losses_total[1h])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "The service gave up on something ({{ $labels.kind }}). Run edgelink doctor."
      - alert: EdgelinkEdgeSilent
        expr: max(edgelink_edges{state="silent"}) > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: An edge has gone silent without signing off, so no takedown completes. Run edgelink doctor.
      - alert: EdgelinkJobFailing
        expr: sum by (task) (rate(edgelink_job_failures_total[5m])) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "Background job {{ $labels.task }} keeps failing. The service's log says why."
