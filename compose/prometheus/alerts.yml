# One job is one deployment: the workers of one --prefix. The thresholds are starting points, to be fitted to your mail.
groups:
  - name: mailstencil-dead-letters
    rules:
      # increase() misses all that came before a worker's first scrape, which is when a backlog of bad mail is taken.
      # So the counters of a worker younger than the window count whole.
      - record: job_step_cause:mailstencil_dead_letters:increase5m
        expr: |
          sum by (job, step, cause) (
            (mailstencil_dead_letters_total and on (job, instance) time() - process_start_time_seconds < 300)
            or increase(mailstencil_dead_letters_total[5m])
          )
      - record: job_step:mailstencil_records:increase5m
        expr: |
          sum by (job, step) (
            (mailstencil_records_total and on (job, instance) time() - process_start_time_seconds < 300)
            or increase(mailstencil_records_total[5m])
          )
      - alert: MailstencilDeadLetterFlood
        expr: |
          sum by (job, step) (job_step_cause:mailstencil_dead_letters:increase5m)
            >= clamp(0.05 * job_step:mailstencil_records:increase5m, 20, 1000)
        labels: {severity: critical}
        annotations:
          summary: In 5 minutes a step refused 5% of its records and at least 20, or 1,000 whatever their share.
          description: "`mailstencil dead-letters` lists the causes, and replays the records once they are mended."
      - alert: MailstencilBug
        expr: job_step_cause:mailstencil_dead_letters:increase5m{cause="bug"} > 0
        labels: {severity: warning}
        annotations:
          summary: A record made mailstencil's own code fail in the last 5 minutes.
          description: The record is in the dead letters. Report the cause from the worker's log, which quotes no mail.

  - name: mailstencil-workers
    rules:
      - alert: MailstencilNoWorker
        expr: absent(mailstencil_build_info)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker has answered for 2 minutes.
          description: Mail waits in Kafka until its retention ends. A worker's last log line says why it stopped.
      - alert: MailstencilWorkerDown
        expr: up{job=~"mailstencil.*"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A worker has not answered for 5 minutes.
          description: Others take over its partitions. Restart it, and check its `--web-host`.
      - alert: MailstencilWorkerNotReady
        expr: mailstencil_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A worker has been starting, recovering or rebalancing for 10 minutes.
          description: Its `/readyz` names the steps that wait. Check that it reaches the broker.
      - alert: MailstencilWorkerRestarting
        expr: changes(process_start_time_seconds{job=~"mailstencil.*"}[15m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: A worker has restarted 3 times in 15 minutes.
          description: Look at the last line of each run's log, and for a memory limit or a full disk.
      - alert: MailstencilRebalancing
        expr: max by (job) (increase(mailstencil_pauses_total{step="templates"}[15m])) >= 10
        labels: {severity: warning}
        annotations:
          summary: The workers have paused for 10 rebalances in 15 minutes.
          description: A worker keeps leaving the group. If it is short of CPU, raise `--session-seconds`.
      - alert: MailstencilPartitionUnowned
        expr: sum by (job) (mailstencil_partitions{step="templates"}) < max by (job) (mailstencil_state_partitions)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: For 5 minutes some partition has had no worker that Prometheus can see.
          description: Its senders' mail waits, or a worker is not scraped. Either way the cluster counts are too low.

  - name: mailstencil-flow
    rules:
      - alert: MailstencilStalled
        expr: |
          sum by (job, step) (mailstencil_lag_records) > 0
          and sum by (job, step) (rate(mailstencil_records_total[2m])) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Records have waited for 5 minutes at a step that takes none.
          description: Check the broker, and whether a producer has left a transaction open on the step's topic.
      - alert: MailstencilFallingBehind
        expr: |
          sum by (job, step) (mailstencil_lag_records) > 1000
          and sum by (job, step) (deriv(mailstencil_lag_records[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A step's backlog is over 1,000 records and has grown for 15 minutes.
          description: Add workers, up to the number of partitions.
      - alert: MailstencilSlow
        expr: histogram_quantile(0.95, sum by (job, le) (rate(mailstencil_latency_seconds_bucket[5m]))) > 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: For 15 minutes, one mail in 20 has waited over a minute for its event.
          description: Expected while a backlog drains. Otherwise look for one worker with a full core.
      - alert: MailstencilOneRecipient
        expr: max by (job) (mailstencil_top_recipient_ratio) >= 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: For 15 minutes, 90% of a worker's latest mail has had one recipient or none, so nothing reaches k.
          description: Pass each mail's true recipients on, which `always_bcc` does not. For one mailbox, use `--k 1`.
      - alert: MailstencilEvicting
        expr: sum by (job) (rate(mailstencil_template_changes_total{change="evicted"}[15m])) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Templates have been evicted for an hour, to keep within a cap.
          description: Usual for a large provider of personal mail. Else raise `--domain-templates` or `--partition-templates`.
      - alert: MailstencilPictureQueueFull
        expr: sum by (job) (increase(mailstencil_pictures_total{outcome="overload"}[15m])) >= 10
        labels: {severity: warning}
        annotations:
          summary: In 15 minutes 10 pictures went unread, because the queue was full or OCR failed.
          description: Offers that stand only in pictures are missed. See the log of the worker that has the images step.
      - alert: MailstencilModelsDiffer
        expr: count by (job) (count by (job, version) (mailstencil_model_info)) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Workers have used different models for 10 minutes.
          description: One has not taken the latest model, or runs another release. Its log says which.

  - name: mailstencil-senders
    rules:
      - alert: MailstencilClustersGrowing
        expr: |
          max by (job, domain) (mailstencil_domain_clusters{grain="m_cluster"})
            > 50 + 2 * min by (job, domain) (min_over_time(mailstencil_domain_clusters{grain="m_cluster"}[1h]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Within an hour, a domain's m-clusters have doubled and grown by 50 more.
          description: Its structure varies more than `--distance` allows. See the Senders dashboard, and try `mailstencil recluster`.
      - alert: MailstencilCoverageFalling
        expr: |
          sum by (job) (increase(mailstencil_published_mails_total[30m]))
            / (sum by (job) (increase(mailstencil_mails_total[30m])) > 1000)
          < 0.7 * sum by (job) (increase(mailstencil_published_mails_total[1d]))
            / sum by (job) (increase(mailstencil_mails_total[1d]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The share of mail whose template is in the catalogue is under 70% of the last day's.
          description: A large sender has a new design, templates are being evicted, or mail has lost its recipient header.
      - alert: MailstencilExtractionFailing
        expr: count by (job, domain) (max by (job, domain, template) (mailstencil_failing_template_success_ratio))
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: For 30 minutes a domain has had a template that lost a field, or whose rule fails.
          description: The Senders dashboard links to it in the web app. Teach it the field again, or accept the loss.
      - alert: MailstencilAccuracyFalling
        expr: |
          sum by (job) (increase(mailstencil_model_checks_total{result="right"}[6h]))
            / (sum by (job) (increase(mailstencil_model_checks_total[6h])) >= 50)
          < sum by (job) (increase(mailstencil_model_checks_total{result="right"}[7d]))
            / sum by (job) (increase(mailstencil_model_checks_total[7d])) - 0.15
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Over 6 hours and 50 labels or more, the models were right 15 points less often than over the week.
          description: Look for wrong labels among the latest, and at `mailstencil models`, which can roll back.
