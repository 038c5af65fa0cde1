# Alerts for Prometheus. List this file under rule_files, and give the job that scrapes pubsub the name pubsub.
groups:
  - name: pubsub
    rules:
      - alert: PubsubDown
        expr: up{job="pubsub"} == 0
        for: 2m
        annotations:
          summary: The server does not answer.

      - alert: PubsubLinkDown
        expr: pubsub_link_up == 0
        for: 2m
        annotations:
          summary: '{{ $labels.address }} is not connected.'

      - alert: PubsubFeedSilent
        expr: increase(pubsub_published_bytes_total[10m]) == 0
        for: 5m
        annotations:
          summary: No line has been published for ten minutes.

      - alert: PubsubReaderLagging
        expr: pubsub_address_lag_seconds > 60
        for: 5m
        annotations:
          summary: 'A reader at {{ $labels.name }} is over a minute behind.'

      - alert: PubsubPublishersPaused
        expr: pubsub_paused_publishers > 0
        for: 5m
        annotations:
          summary: Publishers are waiting for a slow reader or a slow disk.

      # The reasons that are left out are asked for, or come with any client that leaves.
      - alert: PubsubLosingLines
        expr: increase(pubsub_drops_total{reason!~"filtered|duplicate|too-old|no-subscriber|undelivered|not-allowed|refused"}[5m]) > 0
        annotations:
          summary: 'Lines were dropped as {{ $labels.reason }}.'

      - alert: PubsubFull
        expr: increase(pubsub_closes_total{reason=~"max-connections|no-descriptors|evicted"}[5m]) > 0
        for: 10m
        annotations:
          summary: Clients are being turned away for lack of room.

      - alert: PubsubStoreFailing
        expr: pubsub_store_failing == 1
        annotations:
          summary: The store cannot be written.

      - alert: PubsubReloadFailed
        expr: pubsub_reload_failed == 1
        annotations:
          summary: The last reload was refused, and the old settings are still in force.
