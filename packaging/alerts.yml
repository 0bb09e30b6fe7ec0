# SPDX-License-Identifier: GPL-2.0
# Prometheus alerting rules for the output of "kpoolctl metrics", written every minute.
groups:
  - name: kpool
    rules:
      - alert: KpoolStuck
        expr: kpool_oldest_queued_seconds > 30
        annotations:
          summary: Work has waited for over 30 s in pool {{ $labels.pool }}

      - alert: KpoolSlow
        expr: histogram_quantile(0.99, rate(kpool_wait_seconds_bucket[5m])) > 0.1
        for: 10m
        annotations:
          summary: One task in a hundred waits for over 100 ms in pool {{ $labels.pool }}

      - alert: KpoolDropsWork
        expr: increase(kpool_discarded_total[5m]) > 0
        annotations:
          summary: Pool {{ $labels.pool }} has dropped work that it had accepted

      # A refused submitter is told, and keeps its work. While the pool gets tasks done,
      # that is back-pressure, and a retry will get in.
      - alert: KpoolRefusesAll
        expr: >
          increase(kpool_rejected_total[5m]) > 0
          unless increase(kpool_completed_total[5m]) + increase(kpool_caller_ran_total[5m]) > 0
        annotations:
          summary: Pool {{ $labels.pool }} refuses work, and has finished none for 5 minutes

      - alert: KpoolCannotStartThreads
        expr: increase(kpool_spawn_failures_total[5m]) > 0
        annotations:
          summary: Pool {{ $labels.pool }} cannot start threads

      # node_exporter serves an old file as if it were new. The second half is for a file
      # that has gone, or is empty.
      - alert: KpoolMetricsStale
        expr: >
          time() - kpool_metrics_timestamp_seconds > 300
          or (last_over_time(kpool_metrics_timestamp_seconds[1d]) unless kpool_metrics_timestamp_seconds)
        annotations:
          summary: kpool's figures are out of date, so no other alert can fire
