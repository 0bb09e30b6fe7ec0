# SPDX-License-Identifier: GPL-2.0
# For "promtool test rules": which of packaging/alerts.yml fire, and which must not.
rule_files: [../../packaging/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'kpool_rejected_total{pool="retried"}', values: 0+5000x20 }
      - { series: 'kpool_completed_total{pool="retried"}', values: 0+100x20 }
      - { series: 'kpool_caller_ran_total{pool="retried"}', values: 0x20 }
      - { series: 'kpool_discarded_total{pool="retried"}', values: 0x20 }
      - { series: 'kpool_oldest_queued_seconds{pool="retried"}', values: 1x20 }

      - { series: 'kpool_rejected_total{pool="jammed"}', values: 0+1x20 }
      - { series: 'kpool_completed_total{pool="jammed"}', values: 7x20 }
      - { series: 'kpool_caller_ran_total{pool="jammed"}', values: 0x20 }
      - { series: 'kpool_oldest_queued_seconds{pool="jammed"}', values: 0+60x20 }

      - { series: 'kpool_discarded_total{pool="lossy"}', values: 0+1x20 }
      - { series: 'kpool_spawn_failures_total{pool="starved"}', values: 0+1x20 }
      - { series: 'kpool_wait_seconds_bucket{pool="slow",le="0.5"}', values: 0x20 }
      - { series: 'kpool_wait_seconds_bucket{pool="slow",le="+Inf"}', values: 0+9x20 }

      - { series: 'kpool_metrics_timestamp_seconds{instance="fresh"}', values: 0+60x20 }
      - { series: 'kpool_metrics_timestamp_seconds{instance="old"}', values: 60x20 }
      - { series: 'kpool_metrics_timestamp_seconds{instance="gone"}', values: 0 60 stale }
    promql_expr_test:
      - expr: count by (alertname, pool, instance) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - { value: 1, labels: '{alertname="KpoolRefusesAll",pool="jammed"}' }
          - { value: 1, labels: '{alertname="KpoolStuck",pool="jammed"}' }
          - { value: 1, labels: '{alertname="KpoolDropsWork",pool="lossy"}' }
          - { value: 1, labels: '{alertname="KpoolCannotStartThreads",pool="starved"}' }
          - { value: 1, labels: '{alertname="KpoolSlow",pool="slow"}' }
          - { value: 1, labels: '{alertname="KpoolMetricsStale",instance="old"}' }
          - { value: 1, labels: '{alertname="KpoolMetricsStale",instance="gone"}' }
