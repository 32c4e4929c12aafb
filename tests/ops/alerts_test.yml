# promtool test rules tests/ops/alerts_test.yml
# Each check names every alert that fires at that time, so the series that should be quiet are tested as well.
rule_files: [../../compose/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: a flood is a large share or a large number, and passes
    interval: 1m
    input_series:
      - &alive {series: 'mailstencil_build_info{job="mailstencil", instance="a"}', values: 1+0x90}
      - {series: 'mailstencil_records_total{job="share", step="read"}', values: 0+100x30}
      - {series: 'mailstencil_dead_letters_total{job="share", step="read", cause="input"}', values: 0+10x10 100+0x20}
      - {series: 'mailstencil_records_total{job="number", step="read"}', values: 0+100000x30}
      - {series: 'mailstencil_dead_letters_total{job="number", step="read", cause="input"}', values: 0+300x10 3000+0x20}
      - {series: 'mailstencil_records_total{job="small share", step="read"}', values: 0+1000x30}
      - {series: 'mailstencil_dead_letters_total{job="small share", step="read", cause="input"}', values: 0+10x30}
      - {series: 'mailstencil_records_total{job="few", step="read"}', values: 0+2x30}
      - {series: 'mailstencil_dead_letters_total{job="few", step="read", cause="input"}', values: 0+2x30}
    promql_expr_test:
      - expr: &firing count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="MailstencilDeadLetterFlood", job="share"}', value: 1}
          - {labels: '{alertname="MailstencilDeadLetterFlood", job="number"}', value: 1}
      - {expr: *firing, eval_time: 16m}

  - name: dead letters from before a worker's first scrape count while it is young
    interval: 1m
    input_series:
      - *alive
      - {series: 'process_start_time_seconds{job="j", instance="a"}', values: 0+0x10}
      - {series: 'mailstencil_records_total{job="j", instance="a", step="read"}', values: 500+0x10}
      - {series: 'mailstencil_dead_letters_total{job="j", instance="a", step="read", cause="input"}', values: 400+0x10}
      - {series: 'mailstencil_dead_letters_total{job="j", instance="a", step="read", cause="bug"}', values: 1+0x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="MailstencilDeadLetterFlood", job="j"}', value: 1}
          - {labels: '{alertname="MailstencilBug", job="j"}', value: 1}
      - {expr: *firing, eval_time: 6m}

  - name: the last worker goes
    interval: 1m
    input_series:
      - {series: 'mailstencil_build_info{job="mailstencil"}', values: 1 1 stale}
      - {series: 'up{job="mailstencil"}', values: 1 1 0+0x10}
      - {series: 'up{job="another program"}', values: 0+0x12}
    promql_expr_test:
      - {expr: *firing, eval_time: 3m}
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="MailstencilNoWorker"}', value: 1}
          - {labels: '{alertname="MailstencilWorkerDown", job="mailstencil"}', value: 1}

  - name: one restart and its rebalances are no trouble, but lasting ones are
    interval: 1m
    input_series:
      - *alive
      - {series: 'mailstencil_ready{job="mailstencil-well"}', values: 1 0 0 1+0x12}
      - {series: 'process_start_time_seconds{job="mailstencil-well"}', values: 0 60+0x14}
      - {series: 'mailstencil_pauses_total{job="mailstencil-well", step="templates"}', values: 0 1 2+0x13}
      - {series: 'mailstencil_state_partitions{job="mailstencil-well"}', values: 8+0x15}
      - {series: 'mailstencil_partitions{job="mailstencil-well", step="templates", instance="a"}', values: 4+0x15}
      - {series: 'mailstencil_partitions{job="mailstencil-well", step="templates", instance="b"}', values: 4 0 0 4+0x12}
      - {series: 'mailstencil_ready{job="mailstencil-ill"}', values: 0+0x15}
      - {series: 'process_start_time_seconds{job="mailstencil-ill"}', values: 0+60x15}
      - {series: 'mailstencil_pauses_total{job="mailstencil-ill", step="templates"}', values: 0+1x15}
      - {series: 'mailstencil_state_partitions{job="mailstencil-ill"}', values: 8+0x15}
      - {series: 'mailstencil_partitions{job="mailstencil-ill", step="templates"}', values: 4+0x15}
      - {series: 'mailstencil_partitions{job="mailstencil-ill", step="read"}', values: 4+0x15}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="MailstencilWorkerNotReady", job="mailstencil-ill"}', value: 1}
          - {labels: '{alertname="MailstencilWorkerRestarting", job="mailstencil-ill"}', value: 1}
          - {labels: '{alertname="MailstencilRebalancing", job="mailstencil-ill"}', value: 1}
          - {labels: '{alertname="MailstencilPartitionUnowned", job="mailstencil-ill"}', value: 1}

  - name: a backlog is trouble if it stands still or grows
    interval: 1m
    input_series:
      - *alive
      - {series: 'mailstencil_lag_records{job="idle", step="read"}', values: 0+0x20}
      - {series: 'mailstencil_records_total{job="idle", step="read"}', values: 7+0x20}
      - {series: 'mailstencil_lag_records{job="draining", step="read"}', values: 90000-1000x20}
      - {series: 'mailstencil_records_total{job="draining", step="read"}', values: 0+1000x20}
      - {series: 'mailstencil_lag_records{job="stuck", step="read"}', values: 3+0x20}
      - {series: 'mailstencil_records_total{job="stuck", step="read"}', values: 7+0x20}
      - {series: 'mailstencil_lag_records{job="growing", step="read"}', values: 0+1000x20}
      - {series: 'mailstencil_records_total{job="growing", step="read"}', values: 0+1000x20}
      - {series: 'mailstencil_latency_seconds_bucket{job="growing", le="60.0"}', values: 0+900x20}
      - {series: 'mailstencil_latency_seconds_bucket{job="growing", le="120.0"}', values: 0+1000x20}
      - {series: 'mailstencil_latency_seconds_bucket{job="growing", le="+Inf"}', values: 0+1000x20}
      - {series: 'mailstencil_latency_seconds_bucket{job="quick", le="60.0"}', values: 0+990x20}
      - {series: 'mailstencil_latency_seconds_bucket{job="quick", le="120.0"}', values: 0+1000x20}
      - {series: 'mailstencil_latency_seconds_bucket{job="quick", le="+Inf"}', values: 0+1000x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="MailstencilStalled", job="stuck"}', value: 1}
          - {labels: '{alertname="MailstencilFallingBehind", job="growing"}', value: 1}
          - {labels: '{alertname="MailstencilSlow", job="growing"}', value: 1}

  - name: evictions, unread pictures and mixed models
    interval: 1m
    input_series:
      - *alive
      - {series: 'mailstencil_template_changes_total{job="well", change="expired"}', values: 0+5x70}
      - {series: 'mailstencil_template_changes_total{job="well", change="evicted"}', values: 0+0x59 9+0x10}
      - {series: 'mailstencil_pictures_total{job="well", outcome="missing"}', values: 0+5x70}
      - {series: 'mailstencil_model_info{job="well", instance="a", version="1"}', values: 1+0x70}
      - {series: 'mailstencil_model_info{job="well", instance="b", version="1"}', values: 1+0x70}
      - {series: 'mailstencil_template_changes_total{job="ill", change="evicted"}', values: 0+5x70}
      - {series: 'mailstencil_pictures_total{job="ill", outcome="overload"}', values: 0+1x70}
      - {series: 'mailstencil_model_info{job="ill", instance="a", version="1"}', values: 1+0x70}
      - {series: 'mailstencil_model_info{job="ill", instance="b", version="2"}', values: 1+0x70}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m}
      - expr: *firing
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="MailstencilEvicting", job="ill"}', value: 1}
          - {labels: '{alertname="MailstencilPictureQueueFull", job="ill"}', value: 1}
          - {labels: '{alertname="MailstencilModelsDiffer", job="ill"}', value: 1}

  - name: a domain's clusters explode, while a large one and a small one grow
    interval: 1m
    input_series:
      - *alive
      - {series: 'mailstencil_domain_clusters{job="exploding", domain="a.example", grain="m_cluster"}', values: 5+0x20 5+10x20}
      - {series: 'mailstencil_domain_clusters{job="large", domain="a.example", grain="m_cluster"}', values: 900+5x40}
      - {series: 'mailstencil_domain_clusters{job="small", domain="a.example", grain="m_cluster"}', values: 1+1x40}
      - {series: 'mailstencil_domain_clusters{job="lists", domain="a.example", grain="x_cluster"}', values: 1+99x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m}
      - expr: *firing
        eval_time: 40m
        exp_samples: [{labels: '{alertname="MailstencilClustersGrowing", job="exploding"}', value: 1}]

  - name: a template fails for long, or only briefly
    interval: 1m
    input_series:
      - *alive
      - {series: 'mailstencil_failing_template_success_ratio{job="long", domain="a.example", template="t"}', values: 0+0x40}
      - {series: 'mailstencil_failing_template_success_ratio{job="brief", domain="a.example", template="t"}', values: 0+0x9 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 35m
        exp_samples: [{labels: '{alertname="MailstencilExtractionFailing", job="long"}', value: 1}]

  - name: coverage and accuracy fall below their own past, and not merely below others'
    interval: 5m
    input_series:
      - {series: 'mailstencil_build_info{job="mailstencil", instance="a"}', values: 1+0x300}
      - {series: 'mailstencil_mails_total{job="falls"}', values: 0+1000x300}
      - {series: 'mailstencil_published_mails_total{job="falls"}', values: 0+900x280 252300+300x19}
      - {series: 'mailstencil_mails_total{job="low"}', values: 0+1000x300}
      - {series: 'mailstencil_published_mails_total{job="low"}', values: 0+300x300}
      - {series: 'mailstencil_model_checks_total{job="falls", result="right"}', values: 0+9x220 1985+5x79}
      - {series: 'mailstencil_model_checks_total{job="falls", result="wrong"}', values: 0+1x220 225+5x79}
      - {series: 'mailstencil_model_checks_total{job="low", result="right"}', values: 0+5x300}
      - {series: 'mailstencil_model_checks_total{job="low", result="wrong"}', values: 0+5x300}
    promql_expr_test:
      - {expr: *firing, eval_time: 18h}
      - expr: *firing
        eval_time: 25h
        exp_samples:
          - {labels: '{alertname="MailstencilCoverageFalling", job="falls"}', value: 1}
          - {labels: '{alertname="MailstencilAccuracyFalling", job="falls"}', value: 1}

  - name: nearly all mail has one recipient
    interval: 1m
    input_series:
      - *alive
      - {series: 'mailstencil_top_recipient_ratio{job="copied"}', values: 0.99+0x20}
      - {series: 'mailstencil_top_recipient_ratio{job="burst"}', values: 1+0x8 0.1+0x11}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="MailstencilOneRecipient", job="copied"}', value: 1}
