securitySchemes:
  token:
    type: http
    scheme: bearer
    description: Made by `outboxd token create`. The scope `write` includes `read`, and `admin` includes both.

responses:
  Collection:
    headers:
      ETag: { description: Of its settings, schema: { type: string } }
    description: The collection's settings and state
    content:
      application/json: { schema: { $ref: "#/components/schemas/StoredCollection" } }
  Problem:
    description: A refusal. 503 and 507 come with `Retry-After`
    content:
      application/problem+json: { schema: { $ref: "#/components/schemas/Problem" } }
  Receipt:
    description: It is on disk. The status is 201 if the record is new
    content:
      application/json: { schema: { $ref: "#/components/schemas/Receipt" } }
  Destination:
    description: The destination, with secrets masked. A secret that was just made for it is shown this once
    headers:
      ETag: { description: "Of its settings, and not of its status", schema: { type: string } }
    content:
      application/json: { schema: { $ref: "#/components/schemas/StoredDestination" } }
  Source:
    description: The source, with secrets masked
    headers:
      ETag: { description: "Of its settings, and not of its status", schema: { type: string } }
    content:
      application/json: { schema: { $ref: "#/components/schemas/StoredSource" } }
  Discarded:
    description: How many were given up
    content:
      application/json: { schema: { $ref: "#/components/schemas/Discarded" } }

schemas:
  Name: { type: string, pattern: "^[A-Za-z0-9_-]{1,64}$" }
  Seq: { type: integer, format: int64, minimum: 0, maximum: 9007199254740991, description: It only rises and may skip }
  Count: { type: integer, format: int64, minimum: 0 }
  Time: { type: string, format: date-time }
  OptionalTime: { type: [string, "null"], format: date-time }
  Duration: { type: string, pattern: "^[0-9.]+(ms|s|m|h|d)$", examples: [30s] }

  Problem:
    type: object
    required: [status, code, detail]
    properties:
      status: { type: integer }
      code: { type: string, description: A stable name for the cause }
      detail: { type: string }
      hint: { type: string, description: What to do next }
      field: { type: string, description: The dotted path of the field at fault }
      op: { type: integer, description: The index of the transaction's op at fault }
      errors: { type: array, items: { $ref: "#/components/schemas/ImportError" } }
      count: { type: integer, format: int64, description: "For `too_many_records`, how many there are" }

  Record: { type: object, description: Any JSON object of up to 1 MiB. Key order and every digit are kept }

  RecordItem:
    type: object
    required: [id, seq, created_at, updated_at, data]
    properties:
      id: { type: string }
      seq: { $ref: "#/components/schemas/Seq" }
      created_at: { $ref: "#/components/schemas/Time" }
      updated_at: { $ref: "#/components/schemas/Time" }
      data: { $ref: "#/components/schemas/Record" }

  RecordPage:
    type: object
    required: [items, next_cursor]
    properties:
      items: { type: array, items: { $ref: "#/components/schemas/RecordItem" } }
      next_cursor: { type: [string, "null"] }

  Collection:
    type: object
    required: [name, records]
    properties:
      name: { $ref: "#/components/schemas/Name" }
      records: { $ref: "#/components/schemas/Count" }
      followed_by: { $ref: "#/components/schemas/Name", description: "The source that alone writes it, if one does" }

  FieldLists: { type: array, maxItems: 16, items: { type: array, minItems: 1, maxItems: 8, items: { type: string } } }

  CollectionSettings:
    type: object
    properties: &collection-settings
      indexes: { $ref: "#/components/schemas/FieldLists" }
      unique: { $ref: "#/components/schemas/FieldLists" }
      ids: { enum: [time, sequence], description: Without it `time` }
      schema: { type: [object, boolean, "null"], description: JSON Schema draft 7 for each record }
      expire_after:
        $ref: "#/components/schemas/Duration"
        description: Removes each record this long after its last write, at most 3650d. Shown only when set
      expire_events: { type: boolean, description: An expiry makes a `deleted` event. Needs `expire_after`. Shown only when true }
      name: { type: string, readOnly: true }
      records: { $ref: "#/components/schemas/Count", readOnly: true }
      next_id: { type: string, readOnly: true, description: Only for a sequence }
      managed_by: { enum: [api, file], readOnly: true }
      building:
        type: [object, "null"]
        readOnly: true
        description: Null once every index is ready
        required: [indexes, done, total]
        properties:
          indexes: { type: array, items: { type: array, items: { type: string } } }
          done: { $ref: "#/components/schemas/Count" }
          total: { $ref: "#/components/schemas/Count" }

  StoredCollection:
    type: object
    required: [name, records, indexes, unique, ids, schema, managed_by, building]
    properties: *collection-settings

  Aggregate:
    type: object
    required: [items]
    properties:
      items:
        type: array
        items:
          type: object
          required: [group, count]
          properties:
            group:
              type: object
              description: The value for each term of `group_by`, under that term as it was asked for
            count: { $ref: "#/components/schemas/Count" }
            sum: { type: object, additionalProperties: { type: [number, "null"] } }
            avg: { type: object, additionalProperties: { type: [number, "null"] } }
            min: { type: object, additionalProperties: { type: [number, string, "null"] } }
            max: { type: object, additionalProperties: { type: [number, string, "null"] } }
            left_out:
              type: object
              description: How many of this group's values were skipped, by field. Only if any were
              additionalProperties: { $ref: "#/components/schemas/Count" }
      left_out:
        description: With `skip_invalid`, how many values were skipped in all
        $ref: "#/components/schemas/Count"

  CollectionPage:
    type: object
    required: [items, next_cursor]
    properties:
      items: { type: array, items: { $ref: "#/components/schemas/Collection" } }
      next_cursor: { type: [string, "null"] }

  SearchHit:
    type: object
    required: [collection, id, seq, data, snippet]
    properties:
      collection: { $ref: "#/components/schemas/Name" }
      id: { type: string }
      seq: { $ref: "#/components/schemas/Seq" }
      data: { $ref: "#/components/schemas/Record" }
      snippet: { type: string }

  SearchPage:
    type: object
    required: [items, next_cursor]
    properties:
      items: { type: array, items: { $ref: "#/components/schemas/SearchHit" } }
      next_cursor: { type: [string, "null"] }
      index:
        enum: [paused, behind, rebuilding]
        description: Only where the hits may not show the records as they are now

  Receipt:
    type: object
    required: [collection, id, seq, event_id, changed]
    properties:
      collection: { $ref: "#/components/schemas/Name" }
      id: { type: string }
      seq: { $ref: "#/components/schemas/Seq" }
      event_id: { type: [string, "null"], description: Null if nothing changed }
      changed: { type: boolean }
      value: { type: number, description: "After an increment, if the caller may read the record" }
      erased: { type: boolean, description: Only with `erase` }
      indexed: { type: boolean, description: Only with `wait` }

  EventReceipt:
    type: object
    required: [seq, event_id]
    properties:
      seq: { $ref: "#/components/schemas/Seq" }
      event_id: { type: string }
      indexed: { type: boolean, description: Only with `wait` }

  NewEvent:
    type: object
    required: [type]
    properties: &new-event
      type: { type: string, description: Names joined by dots }
      subject: { type: [string, "null"], description: Events of one subject are delivered in order }
      data: { description: "Any JSON. Required unless it repeats or reports, and an object if it reports" }
      deliver_at: { $ref: "#/components/schemas/Time", description: Schedules it for then }
      delay: { $ref: "#/components/schemas/Duration", description: "Or for that long from now, at most 3650d" }
      key: { $ref: "#/components/schemas/ScheduledKey", description: Replaces what is scheduled under it }
      repeat: { type: string, description: "Or for each time of this cron line", examples: ["0 22 * * *"] }
      tz: { type: string, description: "For `repeat` and `report`, in the place of the setting `time_zone`" }
      report: { $ref: "#/components/schemas/Report" }

  Report:
    type: object
    description: >-
      Adds `items`, `from`, `to` and `left_out` to a scheduled event's data: the aggregate of the records created since
      the last report under its key
    required: [collection]
    properties:
      collection: { type: string }
      where: { type: object, description: As for a list of records }
      group_by: &report-fields { type: array, items: { type: string } }
      sum: *report-fields
      avg: *report-fields
      min: *report-fields
      max: *report-fields

  ScheduledKey: { type: string, minLength: 1, maxLength: 256 }

  ScheduledReceipt:
    type: object
    required: [key, deliver_at]
    properties: &scheduled-receipt
      key: { $ref: "#/components/schemas/ScheduledKey" }
      deliver_at: { $ref: "#/components/schemas/Time" }

  ScheduledEvent:
    type: object
    required: [key, deliver_at, created_at, type, subject, data, repeat, tz, report, managed_by, version]
    properties:
      <<: *scheduled-receipt
      version: { type: string, description: "Its ETag, without the quotes" }
      created_at: { $ref: "#/components/schemas/Time" }
      type: { type: string }
      subject: { type: [string, "null"] }
      data: { description: Any JSON }
      repeat: { type: [string, "null"] }
      tz: { type: [string, "null"], description: The zone that `repeat` and `report` go by }
      report: { oneOf: [{ $ref: "#/components/schemas/Report" }, { type: "null" }] }
      managed_by: { enum: [api, file] }

  ScheduledPreview:
    type: object
    required: [next, tz, data]
    properties:
      next: { type: array, items: { $ref: "#/components/schemas/Time" }, description: "Its first times, at most three" }
      tz: { type: string }
      data: { description: What it would hold if it went now }

  ScheduledPage:
    type: object
    required: [items, next_cursor]
    properties:
      items: { type: array, items: { $ref: "#/components/schemas/ScheduledEvent" } }
      next_cursor: { type: [string, "null"] }

  CancelOp:
    type: object
    required: [op, key]
    properties:
      op: { const: cancel }
      key: { $ref: "#/components/schemas/ScheduledKey" }

  Cancelled:
    type: object
    required: [key, cancelled]
    properties:
      key: { $ref: "#/components/schemas/ScheduledKey" }
      cancelled: { type: boolean, description: False if an op found nothing under the key }

  EmitOp:
    type: object
    required: [type, op]
    properties:
      <<: *new-event
      op: { const: emit }

  RecordOp:
    type: object
    required: [op, collection]
    properties:
      op: { enum: [put, patch, delete] }
      collection: { $ref: "#/components/schemas/Name" }
      id: { type: string, description: Only a put to a collection with a sequence may leave it out }
      data: { $ref: "#/components/schemas/Record" }
      if_seq: { type: integer, format: int64, description: The seq that the record must be at; 0 if it must not exist }

  IncrementOp:
    type: object
    required: [op, collection, id, field, by]
    properties:
      op: { const: increment }
      collection: { $ref: "#/components/schemas/Name" }
      id: { type: string }
      field: { type: string, description: A dotted path. A missing field counts as 0 }
      by: { type: number }
      min: { type: number, description: A result below it fails the transaction with 409 }
      max: { type: number, description: A result above it fails the transaction with 409 }
      create: { type: boolean, description: Make the record if it is missing }
      if_seq: { type: integer, format: int64, description: The seq that the record must be at; 0 if it must not exist }

  Transaction:
    type: object
    required: [ops]
    properties:
      ops:
        type: array
        maxItems: 1000
        items:
          oneOf:
            - $ref: "#/components/schemas/RecordOp"
            - $ref: "#/components/schemas/IncrementOp"
            - $ref: "#/components/schemas/EmitOp"
            - $ref: "#/components/schemas/CancelOp"

  TransactionResult:
    type: object
    required: [results]
    properties:
      results:
        type: array
        items:
          anyOf:
            - $ref: "#/components/schemas/Receipt"
            - $ref: "#/components/schemas/EventReceipt"
            - $ref: "#/components/schemas/ScheduledReceipt"
            - $ref: "#/components/schemas/Cancelled"
      indexed: { type: boolean, description: Only with `wait` }

  BulkResult:
    type: object
    required: [matched, changed]
    properties:
      matched: { $ref: "#/components/schemas/Count" }
      changed: { $ref: "#/components/schemas/Count" }

  ImportError:
    type: object
    required: [line, detail]
    properties:
      line: { type: integer }
      detail: { type: string }
      hint: { type: string }

  ImportResult:
    type: object
    required: [written, created, updated, deleted, unchanged, skipped, errors]
    properties:
      written: { $ref: "#/components/schemas/Count" }
      created: { $ref: "#/components/schemas/Count" }
      updated: { $ref: "#/components/schemas/Count" }
      deleted: { $ref: "#/components/schemas/Count" }
      unchanged: { $ref: "#/components/schemas/Count" }
      skipped: { $ref: "#/components/schemas/Count" }
      errors: { type: array, maxItems: 100, items: { $ref: "#/components/schemas/ImportError" } }
      passed_over:
        type: array
        description: Only where lines such as a title were no part of the table
        items:
          type: object
          required: [line, text]
          properties:
            line: { type: integer }
            text: { type: string }
      removed_fields:
        type: object
        description: Only where fields lose their value. Up to 100, each with the number of its records
        additionalProperties: { type: integer }
      suggested_types:
        type: object
        description: Only where fields with no type look like numbers or dates
        additionalProperties: { enum: [number, date] }
      conflicted: { type: integer, description: Only where records were passed over }
      conflicts:
        type: array
        description: The first of those. One that the file lacks has no line
        maxItems: 100
        items:
          type: object
          required: [id, reason]
          properties:
            id: { type: string }
            line: { type: integer }
            reason:
              enum: [changed, missing, taken, newer]
              description: >-
                The record was written since; no record has the row's id; the row has no seq, and its id is in use;
                or a sync keeps a record that is newer than every row of the export
      dry_run: { type: boolean, description: Only in a dry run }
      records:
        type: array
        description: Only in a dry run. The first records, as they would be stored
        maxItems: 10
        items:
          type: object
          required: [id, data]
          properties:
            id: { type: string }
            data: { $ref: "#/components/schemas/Record" }

  Event:
    type: object
    description: The same bytes in the feed, a webhook body and a broker's message
    required: [id, seq, type, timestamp, source, subject, data]
    properties: &event
      id: { type: string, description: Receivers drop repeats by it }
      seq: { $ref: "#/components/schemas/Seq" }
      type: { type: string }
      timestamp: { $ref: "#/components/schemas/Time" }
      source: { type: string, description: The box's name }
      subject: { type: [string, "null"] }
      collection: { type: string, description: Only in a record's events }
      record_id: { type: string, description: Only in a record's events }
      erased: { type: boolean, description: "Only in an erasure's notice and the events that it emptied, whose data is {}" }
      data: { description: The record or what was emitted }
      changed:
        type: array
        items: { type: string }
        description: Only in an update, with `include`. The top-level fields that it changed, added or removed
      previous: { type: object, description: "With `changed`: their old values. A field that was added has none" }

  EventPage:
    type: object
    required: [items, next_cursor]
    properties:
      items: { type: array, items: { $ref: "#/components/schemas/Event" } }
      next_cursor: { type: [string, "null"] }

  TracedEvent:
    type: object
    required: [id, seq, type, timestamp, source, subject, data, deliveries]
    properties:
      <<: *event
      deliveries: { type: array, items: { $ref: "#/components/schemas/DeliveryTrace" } }

  DeliveryTrace:
    type: object
    required: [destination, state, next_attempt_at, attempts]
    properties:
      destination: { $ref: "#/components/schemas/Name" }
      state: { enum: [pending, in_flight, delivered, dead, discarded, unconfirmed, delayed, dropped] }
      reason: { type: string, description: "For `dropped`, and for `discarded` unless an operator did that" }
      next_attempt_at: { $ref: "#/components/schemas/OptionalTime" }
      attempts: { type: array, items: { $ref: "#/components/schemas/Attempt" } }
      waiting: { $ref: "#/components/schemas/Waiting" }
      destination_deleted_at: { $ref: "#/components/schemas/Time" }
      backfill:
        type: object
        description: It carried this later snapshot of the event's record
        required: [event_id, at]
        properties:
          event_id: { type: string }
          at: { $ref: "#/components/schemas/Time" }

  Waiting:
    type: object
    required: [for]
    properties:
      for: { enum: [turn, resume, earlier_event, throttle, recovery, retry, rate_limit, batch, delay, worker] }
      event_id: { type: string, description: The earlier event }

  Attempt:
    type: object
    required: [at, counted, verdict, duration_ms, status, error, excerpt]
    properties:
      at: { $ref: "#/components/schemas/Time" }
      counted: { type: boolean, description: Whether it spent one of `retry.max_attempts` }
      left_out_before: { type: integer, minimum: 1, description: How many tries just before this one are not kept }
      <<: &answer
        verdict: { enum: [delivered, throttled, deferred, unreachable, unavailable, rejected, gone, failed] }
        duration_ms: { $ref: "#/components/schemas/Count" }
        status: { type: [integer, "null"], description: The HTTP or SMTP status }
        error: { type: [string, "null"] }
        excerpt: { type: [string, "null"], description: The start of the destination's reply }
        excerpt_cut: { type: boolean, description: The reply was longer }

  TestResult:
    type: object
    required: [verdict, duration_ms, status, error, excerpt, ok]
    properties:
      <<: *answer
      ok: { type: boolean }

  # The server fills these two in, from the kinds' declarations.
  Destination: {}
  KindName: {}

  # The server adds a `oneOf` of the kinds.
  StoredDestination:
    required: [name, managed_by, status]

  # What all kinds have. The server makes each kind's schema from it, such as WebhookDestination.
  SharedDestination:
    type: object
    properties:
      events: { type: array, items: { type: string }, description: By default all }
      collections: { type: array, items: { type: string }, description: By default all }
      name: { type: string, readOnly: true }
      managed_by: { enum: [api, file], readOnly: true }
      status: { $ref: "#/components/schemas/DestinationStatus", readOnly: true }
      where:
        type: [object, "null"]
        description: >-
          Conditions on `data` by dotted path, and `$or`. The operators are not, in, exists, contains, gt, gte, lt, lte,
          after, before and changed
      when: { enum: [matches, starts_matching, stops_matching], description: Without it `matches` }
      delay:
        $ref: "#/components/schemas/Duration"
        description: Holds each delivery this long, at most 3650d, and then sends it only if its record still matches
      include: { type: array, items: { enum: [previous] }, description: Adds `changed` and `previous` to updates }
      backfill: { type: boolean, description: Start with the stored records. The default is true for mirrors only }
      at_most: { type: integer, minimum: 0, writeOnly: true, description: How many records this change may delete from the mirror }
      ordering: { enum: [subject, strict, none], description: By default subject }
      concurrency: { type: integer, minimum: 1, maximum: 256, description: By default 16 }
      timeout: { $ref: "#/components/schemas/Duration", description: By default 15s }
      retry:
        type: object
        properties:
          base: { $ref: "#/components/schemas/Duration", description: By default 30s }
          cap: { $ref: "#/components/schemas/Duration", description: By default 1h }
          max_attempts: { type: integer, minimum: 1, maximum: 1000000, description: By default 12 }
          patience:
            $ref: "#/components/schemas/Duration"
            description: How long a delivery that has used up its attempts is held. Unset, it is 7d from 12 attempts up, and else 0s
      cooldown: { $ref: "#/components/schemas/Duration", description: By default 5m }
      rate_limit: { type: [string, "null"], examples: [100/s] }

  Kind:
    type: object
    required: [name, label, about, is_mirror, is_index, needs_events, fields, common_fields]
    properties:
      name: { $ref: "#/components/schemas/KindName" }
      label: { type: string }
      about: { type: string }
      is_mirror: { type: boolean, description: It holds the records as they are and takes `collections` in place of `events` }
      is_index: { type: boolean, description: It is a mirror that is a search index }
      needs_events: { type: boolean, description: "`events` has no default" }
      fields: { type: array, items: { $ref: "#/components/schemas/KindField" } }
      common_fields:
        type: array
        items: { $ref: "#/components/schemas/KindField" }
        description: The settings that it shares with other kinds

  KindField:
    type: object
    required: [name, type, required, default, secret, label, help, prominent]
    properties:
      name: { type: string }
      type: { enum: [string, text, list, boolean, integer, duration, rate, pairs, object, group, json] }
      required: { type: boolean }
      default: { description: Null if it has none }
      secret: { type: boolean, description: "It is masked in replies, or values in it are. A URL's login always is" }
      label: { type: string }
      help: { type: string }
      prominent: { type: boolean, description: A form shows it without being asked }
      only_when_made: { type: boolean, description: It has no effect on a destination that exists }
      example: { type: string }
      choices: { type: array, items: { type: string } }
      minimum: { type: integer }
      maximum: { type: integer }
      fields: { type: array, items: { $ref: "#/components/schemas/KindField" }, description: A group's members }

  PreviewRequest:
    type: object
    properties:
      destination: { $ref: "#/components/schemas/Destination", description: Tried in place of the stored one. It is not saved }
      event_id: { type: string, description: By default the newest event that the destination takes }

  Preview:
    type: object
    required: [event, taken, error, parts]
    properties:
      event:
        description: Null if the destination takes none of the newest events
        oneOf: [{ $ref: "#/components/schemas/Event" }, { type: "null" }]
      taken: { type: boolean, description: The destination's filter takes the event }
      error: { type: [string, "null"], description: Why this event could not be sent }
      parts:
        type: array
        items:
          type: object
          required: [field, text]
          properties:
            field: { type: string }
            text: { type: string }

  KindPage:
    type: object
    required: [items, next_cursor]
    properties:
      items: { type: array, items: { $ref: "#/components/schemas/Kind" } }
      sources: { type: array, items: { $ref: "#/components/schemas/SourceKind" }, description: The kinds of source }
      next_cursor: { type: "null" }

  DestinationPage:
    type: object
    required: [items, next_cursor]
    properties:
      items: { type: array, items: { $ref: "#/components/schemas/StoredDestination" } }
      next_cursor: { type: [string, "null"] }

  Deleted:
    type: object
    required: [name, deleted]
    properties:
      name: { $ref: "#/components/schemas/Name" }
      deleted: { type: boolean }

  Through:
    description: Leaves out whatever came later. Send `now` with a dry run, and then the number that it gives
    oneOf: [{ $ref: "#/components/schemas/Bound" }, { const: now }]
  Bound: { type: integer, format: int64, minimum: 0, description: In a reply only if `through` was sent }

  Replay:
    type: object
    properties:
      after: { $ref: "#/components/schemas/Seq" }
      since: { $ref: "#/components/schemas/Time" }
      until: { $ref: "#/components/schemas/Time", description: Only events from before it }
      dry_run: { type: boolean, description: Only count }
      through: { $ref: "#/components/schemas/Through" }

  Replayed:
    type: object
    required: [replayed]
    properties:
      replayed: { $ref: "#/components/schemas/Count" }
      through: { $ref: "#/components/schemas/Bound" }

  Backfill:
    type: object
    properties:
      dry_run: { type: boolean, description: Only count }
      through: { $ref: "#/components/schemas/Through" }

  Backfilled:
    type: object
    required: [records]
    properties:
      records: { $ref: "#/components/schemas/Count", description: How many are looked through }
      matching: { $ref: "#/components/schemas/Count", description: How many of them would be sent. Only in a dry run }
      through: { $ref: "#/components/schemas/Bound" }

  Reconcile:
    type: object
    properties:
      repair: { type: boolean, description: By default false }
      lost:
        enum: [keep, remove, adopt]
        description: What becomes of the records and versions that the mirror holds and the box has lost, by default `keep`. The last two imply `repair`
      at_most: { type: integer, minimum: 0, description: "Only with `remove`. The answer is 409 if more records than this are lost" }

  Differences:
    type: object
    description: A `rest` mirror gives only `resent`, and a search index only the first three
    properties:
      missing: { $ref: "#/components/schemas/Count" }
      stale: { $ref: "#/components/schemas/Count" }
      extra: { $ref: "#/components/schemas/Count" }
      lost: { $ref: "#/components/schemas/Count" }
      adopted: { $ref: "#/components/schemas/Count" }
      resent: { $ref: "#/components/schemas/Count" }

  LeaseReceipts: { type: array, items: { type: string }, maxItems: 1000 }

  Receive:
    type: object
    properties:
      max: { type: integer, minimum: 1, maximum: 1000, description: The most events to take. Without it one }
      wait: { $ref: "#/components/schemas/Duration", description: "How long to wait for the first, at most 1m" }
      lease: &lease { $ref: "#/components/schemas/Duration", description: "At most 12h. Without it the destination's `timeout`" }
      ack: { $ref: "#/components/schemas/LeaseReceipts", description: Acknowledged first }

  Received:
    type: object
    required: [items, stale]
    properties:
      items: { type: array, items: { $ref: "#/components/schemas/LeasedEvent" } }
      stale: &stale { $ref: "#/components/schemas/LeaseReceipts", description: "Their leases had ended, so they touched nothing" }

  LeasedEvent:
    type: object
    required: [receipt, attempt, event]
    properties:
      receipt: { type: string, description: Names this lease }
      attempt: { type: integer, minimum: 1 }
      event: { $ref: "#/components/schemas/Event" }

  Ack:
    type: object
    required: [receipts]
    properties:
      receipts: { $ref: "#/components/schemas/LeaseReceipts" }

  Acked:
    type: object
    required: [acked, stale]
    properties:
      acked: { $ref: "#/components/schemas/Count" }
      stale: *stale

  Nack:
    type: object
    required: [receipts]
    properties:
      receipts: { $ref: "#/components/schemas/LeaseReceipts" }
      error: { type: string, description: Shown in the trace and the dead letter }
      reject: { type: boolean, description: Makes each a dead letter at once }

  Nacked:
    type: object
    required: [nacked, stale]
    properties:
      nacked: { $ref: "#/components/schemas/Count" }
      stale: *stale

  Extend:
    type: object
    required: [receipts]
    properties:
      receipts: { $ref: "#/components/schemas/LeaseReceipts" }
      lease: *lease

  Extended:
    type: object
    required: [extended, stale]
    properties:
      extended: { $ref: "#/components/schemas/Count" }
      stale: *stale

  Rotation:
    type: object
    properties:
      overlap: { $ref: "#/components/schemas/Duration", description: How long both secrets sign. By default 24h }
      secret: { type: string, description: One is made if it is absent }

  Rotated:
    type: object
    required: [secret, overlap_until]
    properties:
      secret: { type: string }
      overlap_until: { $ref: "#/components/schemas/Time" }

  Delivery:
    type: object
    required: [destination, event_id, seq, type, subject, state, attempt_count, next_attempt_at]
    properties:
      destination: { $ref: "#/components/schemas/Name" }
      event_id: { type: string }
      seq: { $ref: "#/components/schemas/Seq" }
      type: { type: string }
      subject: { type: [string, "null"] }
      state: { enum: [pending, in_flight, delayed] }
      attempt_count: { $ref: "#/components/schemas/Count" }
      next_attempt_at: { $ref: "#/components/schemas/OptionalTime" }
      waiting: { $ref: "#/components/schemas/Waiting" }

  DeliveryPage:
    type: object
    required: [items, next_cursor]
    properties:
      items: { type: array, items: { $ref: "#/components/schemas/Delivery" } }
      next_cursor: { type: [string, "null"] }

  DeliveryChoice:
    type: object
    required: [destination]
    properties:
      destination: { $ref: "#/components/schemas/Name" }
      event_ids: { type: array, maxItems: 1000, items: { type: string } }
      before: { type: [integer, string], description: A seq or a time }
      dry_run: { type: boolean, description: Only count }
      through: { $ref: "#/components/schemas/Through" }

  DeadLetter:
    type: object
    required: [id, destination, event, attempt_count, last_error, dead_at, superseded]
    properties:
      id: { type: string }
      destination: { $ref: "#/components/schemas/Name" }
      event: { $ref: "#/components/schemas/Event" }
      attempt_count: { $ref: "#/components/schemas/Count" }
      last_error: { type: string }
      dead_at: { $ref: "#/components/schemas/Time" }
      superseded: { type: boolean, description: A later version of its record has arrived at the destination }

  DeadLetterPage:
    type: object
    required: [items, next_cursor]
    properties:
      items: { type: array, items: { $ref: "#/components/schemas/DeadLetter" } }
      next_cursor: { type: [string, "null"] }

  Cause:
    type: object
    required: [destination, last_error, count, newest_at]
    properties:
      destination: { $ref: "#/components/schemas/Name" }
      last_error: { type: string }
      count: { $ref: "#/components/schemas/Count" }
      newest_at: { $ref: "#/components/schemas/Time" }

  CausePage:
    type: object
    required: [items, next_cursor]
    properties:
      items: { type: array, items: { $ref: "#/components/schemas/Cause" } }
      next_cursor: { type: [string, "null"] }

  DeadLetterChoice:
    type: object
    properties:
      ids: { type: array, maxItems: 1000, items: { type: string } }
      destination: { $ref: "#/components/schemas/Name" }
      last_error: { type: string }
      dry_run: { type: boolean, description: Only count }
      through: { $ref: "#/components/schemas/Through" }

  Redriven:
    type: object
    required: [redriven, superseded]
    properties:
      redriven: { $ref: "#/components/schemas/Count" }
      superseded:
        { type: integer, minimum: 0, description: "Retired unsent, since they would have overwritten a later version" }
      through: { $ref: "#/components/schemas/Bound" }

  Discarded:
    type: object
    required: [discarded]
    properties:
      discarded: { $ref: "#/components/schemas/Count" }
      through: { $ref: "#/components/schemas/Bound" }

  # Filled in from the kinds' declarations when the document is served.
  Source: {}

  SharedSource:
    type: object
    properties:
      name: { type: string, readOnly: true }
      managed_by: { enum: [api, file], readOnly: true }
      status: { $ref: "#/components/schemas/SourceStatus", readOnly: true }

  StoredSource:
    type: object
    description: With the fields of its kind, unless its settings cannot be used
    required: [name, kind, managed_by, status]
    additionalProperties: true
    properties:
      name: { $ref: "#/components/schemas/Name" }
      kind: { type: string }
      managed_by: { enum: [api, file] }
      status: { $ref: "#/components/schemas/SourceStatus" }

  SourcePage:
    type: object
    required: [items, next_cursor]
    properties:
      items: { type: array, items: { $ref: "#/components/schemas/StoredSource" } }
      next_cursor: { type: [string, "null"] }

  SourceKind:
    type: object
    required: [name, label, about, fields]
    properties:
      name: { type: string }
      label: { type: string }
      about: { type: string }
      fields: { type: array, items: { $ref: "#/components/schemas/KindField" } }

  SourceStatus:
    type: object
    description: All counts but `failed` and `dropped` are since the server started
    required:
      [name, kind, state, reason, failing_since, last_error, stored, repeats, refused, turned_away, failed,
       dropped, last_stored_at, last_refusal]
    properties:
      name: { $ref: "#/components/schemas/Name" }
      kind: { type: string }
      state: { enum: [ok, failing, paused] }
      reason: { type: [string, "null"] }
      failing_since: { $ref: "#/components/schemas/OptionalTime" }
      last_error: { type: [string, "null"] }
      stored: { $ref: "#/components/schemas/Count" }
      repeats: { $ref: "#/components/schemas/Count" }
      refused: { $ref: "#/components/schemas/Count", description: Requests whose signature was not accepted }
      turned_away: { $ref: "#/components/schemas/Count", description: Messages that could be neither stored nor kept }
      failed: { $ref: "#/components/schemas/Count", description: Entries among its failed messages now }
      dropped: { $ref: "#/components/schemas/Count", description: Messages that were turned away for good. It lasts until their entry among the failed messages is discarded }
      last_stored_at: { $ref: "#/components/schemas/OptionalTime" }
      last_refusal: { type: [string, "null"] }
      inbox: { type: string, description: "For a webhook: the path that its provider posts to" }
      subscribed: { type: boolean, description: "For MQTT: the broker has agreed, and the connection stands" }
      comparing: { type: boolean, description: "For another box: the copy is being made or mended" }
      caught_up_at: { $ref: "#/components/schemas/OptionalTime", description: "For another box: when the copy was last up to date" }

  OwnerAnswer:
    type: object
    description: For the source `outboxd`. The other members pass between boxes, and are no part of the API
    required: [box]
    additionalProperties: true
    properties:
      box: { type: string, description: The same for a box and whatever is restored from it }

  FollowedSpans:
    type: object
    required: [spans]
    properties:
      spans:
        type: array
        minItems: 1
        maxItems: 64
        items:
          type: object
          required: [count, digest]
          properties:
            through: { type: string, description: "Its last id, unless it reaches to the end" }
            count: { $ref: "#/components/schemas/Count" }
            digest: { type: string, description: 16 hex digits }

  FollowedIds:
    type: object
    required: [ids]
    properties:
      ids: { type: array, maxItems: 100, items: { type: string } }
      after: { $ref: "#/components/schemas/Count", description: Only erasures past this seq count }

  Arrival:
    type: object
    required: [result]
    properties:
      result: { enum: [stored, repeat, kept] }
      id: { type: string, description: The record's }
      code: { type: string, description: Why it was kept }

  FailedMessage:
    type: object
    required: [id, received_at, subject, code, reason, attempts, details]
    properties:
      id: { $ref: "#/components/schemas/Count" }
      received_at: { $ref: "#/components/schemas/Time" }
      subject: { type: [string, "null"], description: "The record that it was to be, where that is known" }
      code: { type: string }
      reason: { type: string }
      attempts: { $ref: "#/components/schemas/Count" }
      details: { type: object, additionalProperties: true, description: "What came with it, such as headers or a topic" }
      body: { type: string }
      body_base64: { type: string, description: In the place of a body that is not UTF-8 }

  FailedMessagePage:
    type: object
    required: [items, next_cursor]
    properties:
      items: { type: array, items: { $ref: "#/components/schemas/FailedMessage" } }
      next_cursor: { type: [string, "null"] }

  FailedChoice:
    type: object
    properties:
      ids: { type: array, maxItems: 1000, items: { type: integer, format: int64 }, description: All by default }
      dry_run: { type: boolean, description: Only count }
      through: { $ref: "#/components/schemas/Through" }

  Retried:
    type: object
    required: [retried]
    properties:
      retried: { $ref: "#/components/schemas/Count", description: The only count in a dry run }
      stored: { $ref: "#/components/schemas/Count" }
      superseded: { $ref: "#/components/schemas/Count", description: "Given up, since their records are there already, have a later version, or were deleted since" }
      failed: { $ref: "#/components/schemas/Count", description: Still kept }
      through: { $ref: "#/components/schemas/Bound" }

  Status:
    type: object
    required:
      [state, reason, name, version, uptime_seconds, alerts, outbox, waiters, streams, disk, backup, destinations]
    properties:
      state: { enum: [normal, saturated, writes_refused] }
      reason: { type: [string, "null"] }
      name: { type: string }
      version: { type: string }
      uptime_seconds: { $ref: "#/components/schemas/Count" }
      alerts: { type: array, items: { $ref: "#/components/schemas/Alert" } }
      overall: { $ref: "#/components/schemas/Overall" }
      outbox: { $ref: "#/components/schemas/OutboxStatus" }
      waiters: { $ref: "#/components/schemas/Usage" }
      streams: { $ref: "#/components/schemas/Usage" }
      peers: { $ref: "#/components/schemas/Count" }
      peers_troubled: { $ref: "#/components/schemas/Count", description: "Those that are silent or in conflict, or have not reported `ok`" }
      disk: { $ref: "#/components/schemas/DiskStatus" }
      backup: { $ref: "#/components/schemas/BackupStatus" }
      erasures_pending: { $ref: "#/components/schemas/Count", description: Erasures whose values may still be in the files }
      clock: { $ref: "#/components/schemas/ClockStatus" }
      erased_copies:
        type: array
        description: Copies in the data folder that may still hold an erased record
        items:
          type: object
          required: [path, goes_at]
          properties:
            path: { type: string, description: Within the data folder }
            goes_at: { $ref: "#/components/schemas/Time", description: When the box removes it }
      scrub: { $ref: "#/components/schemas/ScrubStatus" }
      replica: { oneOf: [{ $ref: "#/components/schemas/ReplicaStatus" }, { type: "null" }] }
      inbox_listen: { type: [string, "null"], description: Where inboxes have a port of their own }
      sources: { type: array, items: { $ref: "#/components/schemas/SourceStatus" } }
      destinations: { type: array, items: { $ref: "#/components/schemas/DestinationStatus" } }

  ClockStatus:
    type: object
    required: [believed, now, calendar, time_zone, settles_in_seconds]
    properties:
      believed: { type: boolean, description: Whether the box goes by the system's calendar }
      now: { $ref: "#/components/schemas/Time", description: "The calendar if it is believed, or else the box's estimate" }
      calendar: { $ref: "#/components/schemas/Time" }
      time_zone: { type: string, description: "The box's, by its IANA name" }
      settles_in_seconds: { type: [number, "null"], description: "Until time off counts, or a doubted calendar is believed" }

  Overall:
    type: object
    required: [state, summary, detail, findings]
    properties:
      state: { enum: [ok, warning, critical] }
      summary: { type: string }
      detail: { type: string }
      findings: { type: array, items: { $ref: "#/components/schemas/Finding" }, description: The worst first }

  Finding:
    type: object
    required: [name, severity, destination, title, detail, since]
    properties:
      name:
        type: string
        description: An alert's name, or failing, throttled, paused, retrying, behind, saturated or deliveries_stopped
      severity: { enum: [warning, critical] }
      destination: { type: [string, "null"] }
      source: { type: string, description: For a finding about a source }
      peer: { type: string, description: For a finding about a peer }
      title: { type: string }
      detail: { type: [string, "null"] }
      since: { $ref: "#/components/schemas/OptionalTime" }

  Alert:
    type: object
    required: [name, destination, detail, since]
    properties:
      name:
        enum:
          [events_backlog, destination_backlog, destination_failing, dead_letters, disk_low, writes_refused,
           peer_silent, peer_conflict,
           backup_failed, reload_failed, certificate_expiring, certificate_unusable, storage_damaged, data_lost,
           replica_behind, replica_conflict, replica_not_pruned, drill_failed, erasure_stalled, clock_wrong,
           replica_history_lost, mirror_ahead, source_failing, source_dropped, source_replaced]
      destination: { type: [string, "null"] }
      source: { type: string, description: For an alert about a source }
      peer: { type: string, description: For an alert about a peer }
      detail: { type: string }
      since: { $ref: "#/components/schemas/Time" }

  OutboxStatus:
    type: object
    required: [last_seq, unfanned, oldest_unfanned_seconds]
    properties:
      last_seq: { $ref: "#/components/schemas/Seq" }
      unfanned: { $ref: "#/components/schemas/Count" }
      pruned_through: { $ref: "#/components/schemas/Seq", description: Events up to here may be gone }
      oldest_unfanned_seconds: { type: number }

  Usage:
    type: object
    required: [active, cap]
    properties:
      active: { $ref: "#/components/schemas/Count" }
      cap: { $ref: "#/components/schemas/Count" }

  DiskStatus:
    type: object
    required: [free_bytes, floor_bytes, database_bytes, events_bytes, queue_bytes, search_bytes]
    properties:
      free_bytes: { $ref: "#/components/schemas/Count" }
      floor_bytes: { $ref: "#/components/schemas/Count" }
      database_bytes: { $ref: "#/components/schemas/Count" }
      events_bytes: { $ref: "#/components/schemas/Count" }
      queue_bytes: { $ref: "#/components/schemas/Count" }
      search_bytes: { $ref: "#/components/schemas/Count" }

  BackupStatus:
    type: object
    required: [last_at, last_error, damaged]
    properties:
      last_at: { $ref: "#/components/schemas/OptionalTime" }
      last_error: { type: [string, "null"] }
      downloaded_at: { $ref: "#/components/schemas/Time", description: When one was last downloaded whole. Absent if none was }
      damaged: { type: boolean, description: The last one is of damaged data }

  ReplicaStatus:
    type: object
    required: [url, state, lag_seconds, first_at, last_at, history_lost, last_error, encrypted, uploaded_bytes, branch, snapshot, drill]
    properties:
      drill: { $ref: "#/components/schemas/DrillStatus" }
      url: { type: string }
      state: { enum: [ok, starting, copying, failing, behind, conflict] }
      first_at: { $ref: "#/components/schemas/OptionalTime" }
      history_lost: { type: boolean, description: "Moments before `first_at`, which should have been kept, are gone" }
      lag_seconds: { type: number, description: The age of the oldest change that cannot be restored yet }
      last_at: { $ref: "#/components/schemas/OptionalTime" }
      last_error: { type: [string, "null"] }
      encrypted: { type: boolean }
      uploaded_bytes: { type: integer, description: Since the server started }
      branch: { type: string, description: The folder in the replica that this box writes }
      snapshot:
        type: object
        required: [last_at, percent]
        properties:
          last_at: { $ref: "#/components/schemas/OptionalTime" }
          percent: { type: [integer, "null"], description: "An estimate, while one is under way" }

  DrillStatus:
    type: object
    required: [every, running, percent, last_at, ok, last_error, moment, records, next_at]
    properties:
      every: { type: [string, "null"], description: Null where drills are off }
      running: { type: boolean }
      percent: { type: [integer, "null"], description: How much the running one has downloaded }
      last_at: { $ref: "#/components/schemas/OptionalTime" }
      ok: { type: [boolean, "null"], description: Whether the last one passed }
      last_error: { type: [string, "null"] }
      moment: { $ref: "#/components/schemas/OptionalTime" }
      records: { type: [integer, "null"], description: How many the last one restored }
      next_at: { $ref: "#/components/schemas/OptionalTime" }

  ScrubStatus:
    type: object
    required: [last_at]
    properties:
      last_at: { $ref: "#/components/schemas/OptionalTime" }

  Damage:
    type: object
    description: With neither `lost` nor `damaged`, it was mended.
    required: [found_at, detail, lost, damaged, record, first_seq, last_seq]
    properties:
      found_at: { $ref: "#/components/schemas/Time" }
      detail: { type: string }
      lost: { type: boolean, description: It keeps the alert `data_lost` up }
      damaged: { type: boolean, description: "The database still lacks it. With `lost`, it keeps the alert `storage_damaged` up" }
      record: { type: [string, "null"], description: "`COLLECTION/ID`, if it is about a record" }
      first_seq: { type: [integer, "null"], description: If it is about events }
      last_seq: { type: [integer, "null"] }

  ClearDamage:
    type: object
    properties:
      dry_run: { type: boolean, description: Only count }
      at_most: { type: integer, minimum: 0, description: "412 if there are more losses than this, and none is cleared" }

  Peer:
    type: object
    required: [name, last_seen, silent, conflict, reported_at, box, version, summary, state, backlog, alerts, collections]
    properties:
      name: { $ref: "#/components/schemas/Name" }
      last_seen: { $ref: "#/components/schemas/Time" }
      silent: { type: boolean }
      conflict: { type: [string, "null"], description: Why a second box was refused its token a moment ago }
      collections: { type: array, items: { $ref: "#/components/schemas/Name" }, description: Those that it has mirrored here }
      reported_at: { type: [string, "null"], format: date-time, description: The rest is from that report }
      box: { type: [string, "null"], description: Its own name }
      version: { type: [string, "null"] }
      summary: { type: [string, "null"] }
      state: { enum: [ok, warning, critical, null] }
      backlog: { type: [integer, "null"] }
      alerts:
        type: array
        items:
          type: object
          properties:
            name: { type: [string, "null"] }
            destination: { type: [string, "null"] }
            detail: { type: [string, "null"] }

  PeerPage:
    type: object
    required: [items, next_cursor]
    properties:
      items: { type: array, items: { $ref: "#/components/schemas/Peer" } }
      next_cursor: { type: [string, "null"] }

  PeerForgotten:
    type: object
    required: [forgotten]
    properties:
      forgotten: { type: boolean }

  PeerStanding:
    type: object
    description: While the mark stays and the count does not fall, the head office has lost none of the peer's batches
    properties:
      mark: { type: string }
      batches: { $ref: "#/components/schemas/Count" }

  PeerRecords:
    type: array
    items:
      type: array
      items: {}
      description: Collection, id, seq, `created_at` and `updated_at` in ms, its last erasure's seq or null, and data or null

  PeerRequest:
    type: object
    required: [protocol, caller]
    properties:
      protocol: { type: integer }
      caller: { type: object, description: Tells one run of a box from all others }
      standing: { $ref: "#/components/schemas/PeerStanding" }
      report: { type: object }
      number: { type: integer, description: Rises within a run }
      floor: { type: integer, description: Batches with a lower number are refused from now on }
      overrules: { type: integer, description: Versions up to this one give way even to an older one }
      paths: { type: object, description: "By collection, the marks of the boxes that it has passed through" }
      records: { $ref: "#/components/schemas/PeerRecords" }
      collection: { $ref: "#/components/schemas/Name" }
      after: { type: string }
      removed_after: { type: integer, description: A seq of the head office }
      subjects: { type: array, items: { type: string } }

  PeerAnswer:
    type: object
    required: [was_empty, report_in_ms, standing]
    properties:
      was_empty: { type: boolean, description: The head office held nothing of the peer before }
      report_in_ms: { type: integer }
      standing: { $ref: "#/components/schemas/PeerStanding" }
      refused: { type: array, items: { type: object }, description: "Each with its place `at`, `status`, `code` and `detail`" }
      collections: { type: array, items: { $ref: "#/components/schemas/Name" } }
      versions: { type: object, description: By id }
      removed: { type: array, items: { type: string }, description: Subjects that are gone while their events hold values }
      through: { type: integer, description: The next `removed_after` }
      has_more: { type: boolean }
      records: { $ref: "#/components/schemas/PeerRecords" }
      covered: { type: integer }

  DamagePage:
    type: object
    required: [items, next_cursor]
    properties:
      items: { type: array, items: { $ref: "#/components/schemas/Damage" } }
      next_cursor: { type: [string, "null"] }

  Cleared:
    type: object
    required: [cleared]
    properties:
      cleared: { $ref: "#/components/schemas/Count" }

  DestinationStatus:
    type: object
    required:
      [name, kind, state, reason, failing_since, next_try_at, pending, pending_bytes, in_flight, delivered, dead,
       delayed, held, retrying, behind, overlap_until, oldest_pending_seconds, last_error, ordering, reconciling, backfill]
    properties:
      name: { $ref: "#/components/schemas/Name" }
      kind: { $ref: "#/components/schemas/KindName" }
      state: { enum: [ok, throttled, failing, paused] }
      reason: { type: [string, "null"] }
      failing_since: { $ref: "#/components/schemas/OptionalTime" }
      next_try_at: { $ref: "#/components/schemas/OptionalTime" }
      pending: { $ref: "#/components/schemas/Count", description: All that is fanned out and still owed }
      delayed: { $ref: "#/components/schemas/Count", description: "Waiting for their delay, and not in `pending`" }
      pending_bytes: { $ref: "#/components/schemas/Count" }
      in_flight: { $ref: "#/components/schemas/Count" }
      delivered: { $ref: "#/components/schemas/Count" }
      dead: { $ref: "#/components/schemas/Count" }
      held: { $ref: "#/components/schemas/Count", description: Deliveries that have used up their attempts }
      retrying: { type: boolean, description: "It is `ok`, but some delivery waits to be tried again, or is being" }
      behind: { type: boolean, description: "It is `ok` and not retrying, but its oldest delivery is 5 s overdue" }
      overlap_until: { $ref: "#/components/schemas/OptionalTime", description: The signing secret before this one signs too until then }
      oldest_pending_seconds: { type: number }
      last_error: { type: [string, "null"] }
      workers:
        type: object
        description: Only for the kind `pull`
        required: [waiting, absent, last_seen_at]
        properties:
          waiting: { $ref: "#/components/schemas/Count", description: Requests that wait for an event }
          absent: { type: boolean, description: "None waits, holds an event, or has asked within a minute" }
          last_seen_at: { $ref: "#/components/schemas/OptionalTime", description: Null if none has asked since the start }
      ordering: { enum: [subject, strict, none] }
      reconciling: { type: boolean }
      backfill:
        type: [object, "null"]
        required: [done, total]
        properties:
          done: { $ref: "#/components/schemas/Count" }
          total: { $ref: "#/components/schemas/Count" }

  History:
    type: object
    required: [step_seconds, items]
    properties:
      step_seconds: { $ref: "#/components/schemas/Count" }
      items: { type: array, items: { $ref: "#/components/schemas/Sample" } }

  Sample:
    type: object
    required: [at, writes, deliveries, failures, pending]
    properties:
      at: { $ref: "#/components/schemas/Time" }
      writes: { $ref: "#/components/schemas/Count" }
      deliveries: { $ref: "#/components/schemas/Count" }
      failures: { $ref: "#/components/schemas/Count" }
      pending: { $ref: "#/components/schemas/Count" }

  Healthy:
    type: object
    required: [status]
    properties:
      status: { const: ok }
