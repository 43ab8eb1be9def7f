# For `promtool test rules`. Each case lists every alert that fires, so it also shows that the rest
# stay quiet.
rule_files: [../../../config/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy system, a little inside every limit
    interval: 1m
    input_series:
      - {series: 'edgelink_answers_total{status="302", source="shm"}', values: 0+90000x60}
      - {series: 'edgelink_answers_total{status="404", source="primary"}', values: 0+10000x60}
      - {series: 'edgelink_answers_total{status="503", source="none"}', values: 0+55x60}
      - {series: 'edgelink_answer_duration_seconds_bucket{instance="a", le="0.01"}', values: 0+992x60}
      - {series: 'edgelink_answer_duration_seconds_bucket{instance="a", le="0.025"}', values: 0+1000x60}
      - {series: 'edgelink_answer_duration_seconds_bucket{instance="a", le="+Inf"}', values: 0+1000x60}
      - {series: 'edgelink_answer_duration_seconds_count{instance="a"}', values: 0+1000x60}
      - {series: 'edgelink_answer_duration_seconds_bucket{instance="a", source="filter", le="0.025"}', values: 0+1000x60}
      - {series: 'edgelink_answer_duration_seconds_bucket{instance="a", source="filter", le="+Inf"}', values: 0+1000x60}
      - {series: 'edgelink_known_codes{instance="a"}', values: 990x60}
      - {series: 'edgelink_known_codes_capacity{instance="a"}', values: 1000x60}
      - {series: 'edgelink_log_lag_seconds{instance="a"}', values: 4x60}
      - {series: 'edgelink_zone_ready{instance="a"}', values: 1x60}
      - {series: 'edgelink_backend_breaker_open{instance="a", backend="redis"}', values: 0x55 1x4}
      - {series: 'edgelink_purge_oldest_age_seconds{cdn="fastly"}', values: 100x60}
      - {series: 'edgelink_purge_bad_credentials{cdn="fastly"}', values: 0x60}
      - {series: 'edgelink_api_requests_total{route="/api/links", status="201"}', values: 0+96x60}
      - {series: 'edgelink_api_requests_total{route="/api/links", status="503"}', values: 0+4x60}
      - {series: edgelink_click_lag_seconds, values: 200x60}
      - {series: 'edgelink_clicks_lost_total{place="redis"}', values: 0x20 7x39}
      - {series: edgelink_kafka_backlog_age_seconds, values: 200x60}
      - {series: 'edgelink_job_failures_total{task="cleanup"}', values: 0x55 1x4}
      - {series: 'up{job="edgelink-edge", instance="a"}', values: 1x60}
      - {series: 'up{job="other", instance="b"}', values: 0x60}
    promql_expr_test:
      - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 60m, exp_samples: []}

  - name: ten minutes of 2% errors page, and the page ends soon after them
    interval: 1m
    input_series:
      - {series: 'edgelink_answers_total{status="302", source="shm"}', values: 0+100000x90}
      - {series: 'edgelink_answers_total{status="503", source="none"}', values: 0x60 2000+2000x9 20000x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 68m
        exp_samples: [{labels: '{alertname="EdgelinkFastBurn"}', value: 1}]
      - expr: ALERTS{alertname="EdgelinkFastBurn"}
        eval_time: 76m
        exp_samples: []

  - name: a steady 0.1% of errors is a ticket
    interval: 1m
    input_series:
      - {series: 'edgelink_answers_total{status="302", source="shm"}', values: 0+100000x30}
      - {series: 'edgelink_answers_total{status="503", source="none"}', values: 0+100x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: [{labels: '{alertname="EdgelinkSlowBurn"}', value: 1}]

  - name: 2% of answers over 10 ms, on a busy edge and on an idle one
    interval: 1m
    input_series:
      - {series: 'edgelink_answer_duration_seconds_bucket{instance="a", le="0.01"}', values: 0+980x20}
      - {series: 'edgelink_answer_duration_seconds_bucket{instance="a", le="0.025"}', values: 0+1000x20}
      - {series: 'edgelink_answer_duration_seconds_bucket{instance="a", le="+Inf"}', values: 0+1000x20}
      - {series: 'edgelink_answer_duration_seconds_count{instance="a"}', values: 0+1000x20}
      - {series: 'edgelink_answer_duration_seconds_bucket{instance="b", le="0.025"}', values: 0+1x20}
      - {series: 'edgelink_answer_duration_seconds_bucket{instance="b", le="+Inf"}', values: 0+1x20}
      - {series: 'edgelink_answer_duration_seconds_count{instance="b"}', values: 0+1x20}
    alert_rule_test:
      - alertname: EdgelinkSlowRedirects
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: a}
            exp_annotations: {summary: p99 on a is over 10 ms. See which source is slow.}

  - name: the hit rate falls from 90% to 60%
    interval: 1m
    input_series:
      - {series: 'edgelink_answers_total{status="302", source="shm"}', values: 0+900x60 54600+600x30}
      - {series: 'edgelink_answers_total{status="302", source="redis"}', values: 0+100x60 6400+400x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 85m
        exp_samples: [{labels: '{alertname="EdgelinkHitRateFalling"}', value: 1}]

  - name: a scanner raises the 404 rate, but does not look like a cold cache
    interval: 1m
    input_series:
      - {series: 'edgelink_answers_total{status="302", source="shm"}', values: 0+1000x90}
      - {series: 'edgelink_answers_total{status="404", source="primary"}', values: 0+10x60 1600+1000x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 85m
        exp_samples: [{labels: '{alertname="EdgelinkNotFoundRising"}', value: 1}]

  - name: edges that lag, never loaded the log, lost Redis or are down
    interval: 1m
    input_series:
      - {series: 'edgelink_log_lag_seconds{instance="a"}', values: 0+60x10}
      - {series: 'edgelink_zone_ready{instance="b"}', values: 0x10}
      - {series: 'edgelink_edges_behind_seconds', values: 0+60x10}
      - {series: 'edgelink_cdn_log_silence_seconds', values: 3500+60x10}
      - {series: 'edgelink_backend_breaker_open{instance="c", backend="redis"}', values: 2x10}
      - {series: 'up{job="edgelink-edge", instance="d"}', values: 0x10}
      - {series: 'edgelink_known_codes{instance="e"}', values: 1010x10}
      - {series: 'edgelink_known_codes_capacity{instance="e"}', values: 1000x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="EdgelinkEdgeLagging"}', value: 2}
          - {labels: '{alertname="EdgelinkEdgeBehindHead"}', value: 1}
          - {labels: '{alertname="EdgelinkCdnLogsStopped"}', value: 1}
          - {labels: '{alertname="EdgelinkKnownCodesFull"}', value: 1}
          - {labels: '{alertname="EdgelinkBackendDown"}', value: 1}
          - {labels: '{alertname="EdgelinkTargetDown"}', value: 1}

  - name: stuck purges alert once for each CDN, however many instances see them
    interval: 1m
    input_series:
      - {series: 'edgelink_purge_oldest_age_seconds{cdn="fastly", instance="a"}', values: 0+60x10}
      - {series: 'edgelink_purge_oldest_age_seconds{cdn="fastly", instance="b"}', values: 0+60x10}
      - {series: 'edgelink_purge_bad_credentials{cdn="bunny", instance="a"}', values: 1x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="EdgelinkPurgesStuck"}', value: 2}]

  - name: one loss alerts for an hour, and a silent edge until it is back
    interval: 1m
    input_series:
      - {series: 'edgelink_losses_total{kind="alias_purges"}', values: 0x4 1x70}
      - {series: 'edgelink_losses_total{kind="edges"}', values: 7x75}
      - {series: 'edgelink_edges{state="silent"}', values: 1x20 0x54}
      - {series: 'edgelink_edges{state="beating"}', values: 3x75}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="EdgelinkWorkDropped"}', value: 1}
          - {labels: '{alertname="EdgelinkEdgeSilent"}', value: 1}
      - {expr: *firing, eval_time: 70m, exp_samples: []}

  - name: a failing service
    interval: 1m
    input_series:
      - {series: 'edgelink_api_requests_total{route="/api/links", status="201"}', values: 0+90x20}
      - {series: 'edgelink_api_requests_total{route="/api/links", status="503"}', values: 0+10x20}
      - {series: 'edgelink_api_requests_total{route="/healthz", status="200"}', values: 0+900x20}
      - {series: edgelink_click_lag_seconds, values: 0+60x20}
      - {series: 'edgelink_job_failures_total{task="cleanup"}', values: 0+1x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="EdgelinkApiFailing"}', value: 1}
          - {labels: '{alertname="EdgelinkClicksDelayed"}', value: 1}
          - {labels: '{alertname="EdgelinkJobFailing"}', value: 1}

  - name: clicks lost while the service was down, and a Kafka that is down
    interval: 1m
    input_series:
      - {series: 'edgelink_clicks_lost_total{place="redis"}', values: 7x10 _ _ 90x8}
      - {series: edgelink_kafka_backlog_age_seconds, values: 0+60x20}
      - {series: 'edgelink_kafka_overflow_clicks_total{topic="t"}', values: 0x18 5x2}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="EdgelinkClicksLost"}', value: 1}
          - {labels: '{alertname="EdgelinkKafkaBehind"}', value: 1}
          - {labels: '{alertname="EdgelinkKafkaOverflow"}', value: 1}

  - name: a Citus worker that stays down in the middle of a commit
    interval: 1m
    input_series:
      - {series: edgelink_outbox_changes, values: 0x16 1x4}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="EdgelinkChangesStuck"}', value: 1}

  - name: an edge that drops clicks once
    interval: 1m
    input_series:
      - {series: edgelink_clicks_dropped_total, values: 0x10 3x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="EdgelinkClicksLost"}', value: 1}
