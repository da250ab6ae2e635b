# Example Prometheus alert rules. They expect the boxes to be scraped under the job name "outboxd".
groups:
  - name: outboxd
    rules:
      - alert: OutboxdDown
        expr: up{job="outboxd"} == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      - alert: OutboxdWritesRefused
        expr: outboxd_state{state="writes_refused"} == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} refuses writes"
          description: Free some space, or discard a backlog. outboxd_pending_bytes shows which is largest.

      - alert: OutboxdDiskFilling
        expr: predict_linear(outboxd_disk_free_bytes[6h], 24 * 3600) < outboxd_disk_floor_bytes
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "At this rate, {{ $labels.instance }} will refuse writes within a day"

      - alert: OutboxdEventsBacklog
        expr: outboxd_oldest_unfanned_seconds > 300
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} has stopped fanning out events"

      - alert: OutboxdDestinationFailing
        expr: outboxd_alert{name="destination_failing"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.destination }} is failing on {{ $labels.instance }}"

      - alert: OutboxdDeliveriesLate
        expr: outboxd_oldest_pending_seconds > 3600 unless ignoring (state) outboxd_destination_state{state="paused"} == 1
        labels:
          severity: warning
        annotations:
          summary: "A delivery to {{ $labels.destination }} has waited over an hour on {{ $labels.instance }}"

      - alert: OutboxdDeadLetters
        expr: outboxd_dead_letters > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.destination }} has {{ $value }} dead letters on {{ $labels.instance }}"
          description: Mend the cause and redrive them, or discard them.

      - alert: OutboxdDamage
        expr: outboxd_alert{name=~"storage_damaged|data_lost"} == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} reports {{ $labels.name }}"
          description: Run outboxd damage to see what was mended and what is lost.

      - alert: OutboxdBackupFailed
        expr: outboxd_alert{name="backup_failed"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Scheduled backups are failing on {{ $labels.instance }}"

      - alert: OutboxdErasureStalled
        expr: outboxd_alert{name="erasure_stalled"} == 1
        labels:
          severity: warning
        annotations:
          summary: "An erased record is still in the files of {{ $labels.instance }}"

      - alert: OutboxdReloadFailed
        expr: outboxd_alert{name=~"reload_failed|certificate_unusable"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} could not take up its configuration or certificate, and would not start again"

      - alert: OutboxdCertificateExpiring
        expr: outboxd_tls_certificate_expiry_timestamp_seconds - time() < 14 * 24 * 3600
        labels:
          severity: warning
        annotations:
          summary: "The certificate of {{ $labels.instance }} expires within 14 days"

      - alert: OutboxdReplicaAtRisk
        expr: outboxd_alert{name=~"replica_.*|drill_failed"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The replica of {{ $labels.instance }} needs attention: {{ $labels.name }}"

      # For daily backups.
      - alert: OutboxdBackupOld
        expr: time() - outboxd_last_backup_timestamp_seconds > 2 * 24 * 3600
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "The last backup of {{ $labels.instance }} is over two days old"
