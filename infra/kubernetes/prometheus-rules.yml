# Loaded by the Prometheus of monitoring.yaml, and by that of `make cluster-up`.
groups:
  - name: litmine
    rules:
      - record: litmine_refresh_age_seconds
        expr: time() - litmine_last_refresh_timestamp_seconds
      - alert: LitmineRefreshStale
        expr: litmine_refresh_age_seconds > 36 * 3600 # a daily run, and 12 hours for its retries
        labels: { severity: warning }
        annotations:
          summary: The refresh of {{ $labels.pipeline }} has not succeeded for 36 hours.
      - alert: LitmineRefreshMissing
        expr: absent(litmine_last_refresh_timestamp_seconds)
        for: 36h
        labels: { severity: warning }
        annotations:
          summary: No refresh has been recorded for 36 hours.
