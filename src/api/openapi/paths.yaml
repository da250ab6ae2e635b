openapi: 3.1.0
info:
  title: outboxd
  description: >-
    Stores JSON records, and carries every change to webhooks, search indexes, mail and brokers, at least once.
    Each operation's `security` names the least scope that it needs; a server with `auth = "none"` needs no token.
    A narrow token reaches only its collections' records, events and search hits, by its rules.
  license: { name: Apache-2.0, identifier: Apache-2.0 }
servers:
  # Relative to this document, so that it holds under a proxy's sub-path too.
  - url: .

paths:
  /v1/records/{collection}/{id}:
    parameters:
      - $ref: "#/components/parameters/collection"
      - $ref: "#/components/parameters/recordId"
    get:
      operationId: getRecord
      tags: [Records]
      summary: Read a record
      security: [{ token: [read] }]
      parameters:
        - { name: If-Match, in: header, description: "412 unless the record has one of these ETags", schema: { type: string } }
        - { name: If-None-Match, in: header, description: "304 if it has one of these", schema: { type: string } }
      responses:
        "200":
          description: The record itself
          headers:
            ETag: { description: The record's seq in quotes, required: true, schema: { type: string } }
          content:
            application/json: { schema: { $ref: "#/components/schemas/Record" } }
        "304":
          description: It has not changed
    put:
      operationId: putRecord
      tags: [Records]
      summary: Create or replace a record
      security: [{ token: [write] }]
      parameters:
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/idempotencyKey"
        - $ref: "#/components/parameters/traceparent"
        - $ref: "#/components/parameters/ifMatch"
        - $ref: "#/components/parameters/ifNoneMatch"
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/Record" } }
      responses:
        "200": { $ref: "#/components/responses/Receipt" }
        "201": { $ref: "#/components/responses/Receipt" }
    patch:
      operationId: patchRecord
      tags: [Records]
      summary: Change a record by JSON Merge Patch (RFC 7396)
      security: [{ token: [write] }]
      parameters:
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/idempotencyKey"
        - $ref: "#/components/parameters/traceparent"
        - $ref: "#/components/parameters/ifMatch"
        - $ref: "#/components/parameters/ifNoneMatch"
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/Record" } }
      responses:
        "200": { $ref: "#/components/responses/Receipt" }
    delete:
      operationId: deleteRecord
      tags: [Records]
      summary: Delete a record, or erase it
      security: [{ token: [write] }]
      parameters:
        - name: erase
          in: query
          description: >-
            Needs the scope admin. Takes the record's data out of its events, dead letters, replies and search, gives up
            its deliveries, and sends a `deleted` event with `erased`. The record need not exist. The files are wiped
            once the status has `erasures_pending` 0
          schema: { type: boolean, default: false }
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/idempotencyKey"
        - $ref: "#/components/parameters/traceparent"
        - $ref: "#/components/parameters/ifMatch"
        - $ref: "#/components/parameters/ifNoneMatch"
      responses:
        "200": { $ref: "#/components/responses/Receipt" }

  /v1/records/{collection}:
    parameters:
      - $ref: "#/components/parameters/collection"
    get:
      operationId: listRecords
      tags: [Records]
      summary: List the records that match, by id or sorted
      security: [{ token: [read] }]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/shortWhere"
        - $ref: "#/components/parameters/sort"
      responses:
        "200":
          description: A page of records
          content:
            application/json: { schema: { $ref: "#/components/schemas/RecordPage" } }
    post:
      operationId: createRecord
      tags: [Records]
      summary: Create a record under a new id, which sorts by time or is the next of the collection's sequence
      security: [{ token: [write] }]
      parameters:
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/idempotencyKey"
        - $ref: "#/components/parameters/traceparent"
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/Record" } }
      responses:
        "201": { $ref: "#/components/responses/Receipt" }

  /v1/aggregate/{collection}:
    parameters:
      - $ref: "#/components/parameters/collection"
    get:
      operationId: aggregateRecords
      tags: [Records]
      summary: Count the records that match, and total their fields exactly
      security: [{ token: [read] }]
      parameters:
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/shortWhere"
        - $ref: "#/components/parameters/prefix"
        - { name: group_by, in: query, description: Dotted paths between commas, schema: { type: string } }
        - { name: sum, in: query, description: Dotted paths between commas, schema: { type: string } }
        - { name: min, in: query, description: Dotted paths between commas, schema: { type: string } }
        - { name: max, in: query, description: Dotted paths between commas, schema: { type: string } }
      responses:
        "200":
          description: An item for each group, in order
          content:
            application/json: { schema: { $ref: "#/components/schemas/Aggregate" } }

  /v1/collections:
    get:
      operationId: listCollections
      tags: [Records]
      summary: List collections
      security: [{ token: [read] }]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page of collections
          content:
            application/json: { schema: { $ref: "#/components/schemas/CollectionPage" } }

  /v1/collections/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    get:
      operationId: getCollection
      tags: [Records]
      summary: Read a collection's settings, and how far its indexes are built
      security: [{ token: [read] }]
      responses:
        "200": { $ref: "#/components/responses/Collection" }
    put:
      operationId: putCollection
      tags: [Records]
      summary: Replace a collection's settings
      security: [{ token: [admin] }]
      parameters:
        - $ref: "#/components/parameters/ifSettingsMatch"
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/CollectionSettings" } }
      responses:
        "200": { $ref: "#/components/responses/Collection" }
        "201": { $ref: "#/components/responses/Collection" }
    delete:
      operationId: deleteCollection
      tags: [Records]
      summary: Delete a collection's settings, and keep its records
      security: [{ token: [admin] }]
      parameters:
        - $ref: "#/components/parameters/ifSettingsMatch"
      responses:
        "200":
          description: The settings are gone
          content:
            application/json: { schema: { $ref: "#/components/schemas/Deleted" } }

  /v1/collections/{name}/sequence:
    parameters:
      - $ref: "#/components/parameters/name"
    post:
      operationId: setSequence
      tags: [Records]
      summary: Say where a collection's sequence of ids goes on
      security: [{ token: [admin] }]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [next]
              properties:
                next: { type: integer, format: int64, minimum: 1, maximum: 9999999999 }
      responses:
        "200": { $ref: "#/components/responses/Collection" }

  /v1/transactions:
    post:
      operationId: transact
      tags: [Records]
      summary: Apply up to 1,000 ops, all or nothing
      description: The body is at most 16 MiB, and may write at most 64 MiB of records and events. More gets 413.
      security: [{ token: [write] }]
      parameters:
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/idempotencyKey"
        - $ref: "#/components/parameters/traceparent"
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/Transaction" } }
      responses:
        "200":
          description: A receipt for each op
          content:
            application/json: { schema: { $ref: "#/components/schemas/TransactionResult" } }

  /v1/search:
    get:
      operationId: search
      tags: [Records]
      summary: Search the built-in index
      security: [{ token: [read] }]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - name: q
          in: query
          description: Plain words; case and accents are ignored. Required, unless `prefix` is given
          schema: { type: string }
        - name: prefix
          in: query
          description: Only ids that start with this. Without `q`, hits come by collection and id, with empty snippets
          schema: { type: string }
        - name: collection
          in: query
          description: Only this collection
          schema: { $ref: "#/components/schemas/Name" }
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/shortWhere"
      responses:
        "200":
          description: A page of hits, best first
          content:
            application/json: { schema: { $ref: "#/components/schemas/SearchPage" } }

  /v1/import/{collection}:
    parameters:
      - $ref: "#/components/parameters/collection"
    post:
      operationId: importRecords
      tags: [Records]
      summary: Import NDJSON, a JSON array or CSV
      security: [{ token: [write] }]
      parameters:
        - name: id_field
          in: query
          description: The field that holds each id. It stays in the record. Repeat it to join several
          schema: { type: [string, array], items: { type: string }, default: id }
        - name: auto_id
          in: query
          description: Make each id from its record, so that the same file adds nothing twice
          schema: { type: boolean, default: false }
        - name: data_field
          in: query
          description: The field that holds each record; `data` reads an export back
          schema: { type: string }
        - name: types
          in: query
          description: Columns as `total:number,paid:boolean,day:date,tags:json`. Other CSV columns are strings
          schema: { type: string }
        - name: decimal
          in: query
          description: The mark before a number's decimals. By default, as the file's numbers show
          schema: { enum: [point, comma] }
        - name: date_order
          in: query
          description: Whether a date's day or month comes first. By default, as the file's dates show
          schema: { enum: [dmy, mdy] }
        - name: header_line
          in: query
          description: The CSV line that names the columns. By default it is found
          schema: { type: integer, minimum: 1 }
        - name: totals
          in: query
          description: Whether a CSV file's last row of totals is a bad row or a record
          schema: { enum: [refuse, keep], default: refuse }
        - name: unescape
          in: query
          description: The file is a CSV export, whose guards against formulas are removed
          schema: { type: boolean, default: false }
        - name: dry_run
          in: query
          description: Write nothing, and answer what would happen, with the first records
          schema: { type: boolean, default: false }
        - name: notify
          in: query
          description: With `false`, the records are sent to the indexes only, and stay out of the feed
          schema: { type: boolean, default: true }
        - name: charset
          in: query
          description: The encoding of the file, if it is not UTF-8
          schema: { type: string }
        - name: on_error
          in: query
          description: With `fail`, one bad row means 422 and nothing written
          schema: { enum: [fail, skip], default: fail }
        - name: progress
          in: query
          description: Report progress while writing
          schema: { type: boolean, default: false }
      requestBody:
        required: true
        content:
          application/x-ndjson: {}
          application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Record" } } }
          text/csv: {}
      responses:
        "200":
          description: What was written. With `progress`, lines of `{done, total}` and then that or a problem
          content:
            application/json: { schema: { $ref: "#/components/schemas/ImportResult" } }
            application/x-ndjson: {}

  /v1/export/{collection}:
    parameters:
      - $ref: "#/components/parameters/collection"
    get:
      operationId: exportRecords
      tags: [Records]
      summary: Export a collection, or the records that match
      security: [{ token: [read] }]
      parameters:
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/shortWhere"
        - $ref: "#/components/parameters/sort"
        - $ref: "#/components/parameters/prefix"
        - name: format
          in: query
          description: CSV is for spreadsheets, and import reads it back with `unescape`
          schema: { enum: [ndjson, csv], default: ndjson }
        - name: fields
          in: query
          description: The CSV columns, with commas between them or as a JSON array. By default `id` and every top-level field
          schema: { type: string }
        - name: separator
          in: query
          description: Between CSV cells
          schema: { enum: [comma, semicolon, tab], default: comma }
        - name: decimal
          in: query
          description: The mark before a CSV number's decimals
          schema: { enum: [point, comma], default: point }
      responses:
        "200":
          description: A `RecordItem` on each line, or a CSV table
          content:
            application/x-ndjson: {}
            text/csv: {}

  /v1/events:
    get:
      operationId: listEvents
      tags: [Events]
      summary: Read the feed, oldest first
      security: [{ token: [read] }]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/after"
        - { name: before, in: query, description: Only events below this seq, schema: { $ref: "#/components/schemas/Seq" } }
        - $ref: "#/components/parameters/type"
        - $ref: "#/components/parameters/subject"
        - name: backfills
          in: query
          description: Also the snapshots that backfills sent, each to one destination
          schema: { type: boolean, default: false }
        - $ref: "#/components/parameters/include"
      responses:
        "200":
          description: A page of events
          content:
            application/json: { schema: { $ref: "#/components/schemas/EventPage" } }
    post:
      operationId: emitEvent
      tags: [Events]
      summary: Emit an event, now or later
      security: [{ token: [write] }]
      parameters:
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/idempotencyKey"
        - $ref: "#/components/parameters/traceparent"
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/NewEvent" } }
      responses:
        "201":
          description: It is on disk
          content:
            application/json: { schema: { $ref: "#/components/schemas/EventReceipt" } }
        "202":
          description: It is on disk, and scheduled
          content:
            application/json: { schema: { $ref: "#/components/schemas/ScheduledReceipt" } }

  /v1/events/stream:
    get:
      operationId: streamEvents
      tags: [Events]
      summary: Follow the feed as server-sent events
      description: Without `after` or `Last-Event-ID`, it starts with the next event.
      security: [{ token: [read] }]
      parameters:
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/type"
        - $ref: "#/components/parameters/subject"
        - $ref: "#/components/parameters/include"
        - name: Last-Event-ID
          in: header
          description: Resume after this message
          schema: { type: string }
      responses:
        "200":
          description: Messages whose `id` is a seq and whose `data` is an `Event`
          content:
            text/event-stream: {}

  /v1/events/{id}:
    parameters:
      - name: id
        in: path
        required: true
        description: The event's id
        schema: { type: string }
    get:
      operationId: getEvent
      tags: [Events]
      summary: Read an event and what became of it
      security: [{ token: [read] }]
      parameters:
        - $ref: "#/components/parameters/explain"
        - $ref: "#/components/parameters/include"
      responses:
        "200":
          description: The event with its deliveries
          content:
            application/json: { schema: { $ref: "#/components/schemas/TracedEvent" } }

  /v1/scheduled:
    get:
      operationId: listScheduled
      tags: [Events]
      summary: List scheduled events, soonest first
      security: [{ token: [read] }]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/type"
        - $ref: "#/components/parameters/subject"
      responses:
        "200":
          description: A page of scheduled events
          content:
            application/json: { schema: { $ref: "#/components/schemas/ScheduledPage" } }

  /v1/scheduled/{key}:
    parameters:
      - { name: key, in: path, required: true, schema: { $ref: "#/components/schemas/ScheduledKey" } }
    get:
      operationId: getScheduled
      tags: [Events]
      summary: Read a scheduled event
      security: [{ token: [read] }]
      responses:
        "200":
          description: The scheduled event
          content:
            application/json: { schema: { $ref: "#/components/schemas/ScheduledEvent" } }
    delete:
      operationId: cancelScheduled
      tags: [Events]
      summary: Withdraw a scheduled event
      description: The answer is 404 if it has come due, or was never scheduled.
      security: [{ token: [write] }]
      parameters:
        - $ref: "#/components/parameters/idempotencyKey"
      responses:
        "200":
          description: It will not go out
          content:
            application/json: { schema: { $ref: "#/components/schemas/Cancelled" } }

  /v1/kinds:
    get:
      operationId: listKinds
      tags: [Destinations]
      summary: Describe each kind of destination and its own fields
      security: [{ token: [read] }]
      responses:
        "200":
          description: Every kind
          content:
            application/json: { schema: { $ref: "#/components/schemas/KindPage" } }

  /v1/destinations:
    get:
      operationId: listDestinations
      tags: [Destinations]
      summary: List destinations
      security: [{ token: [admin] }]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page of destinations, with secrets masked
          content:
            application/json: { schema: { $ref: "#/components/schemas/DestinationPage" } }

  /v1/destinations/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    get:
      operationId: getDestination
      tags: [Destinations]
      summary: Read a destination
      security: [{ token: [admin] }]
      responses:
        "200": { $ref: "#/components/responses/Destination" }
    put:
      operationId: putDestination
      tags: [Destinations]
      summary: Create or replace a destination
      description: Replacing keeps the backlog. A masked value, or a secret left out, keeps what is stored.
      security: [{ token: [admin] }]
      parameters:
        - $ref: "#/components/parameters/ifSettingsMatch"
        - $ref: "#/components/parameters/ifNoneMatch"
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/Destination" } }
      responses:
        "200": { $ref: "#/components/responses/Destination" }
        "201": { $ref: "#/components/responses/Destination" }
    delete:
      operationId: deleteDestination
      tags: [Destinations]
      summary: Delete a destination with its backlog
      security: [{ token: [admin] }]
      parameters:
        - $ref: "#/components/parameters/ifSettingsMatch"
        - name: at_most
          in: query
          description: The answer is 409 if it has more deliveries owed and dead letters than this, taken together
          schema: { $ref: "#/components/schemas/Count" }
      responses:
        "200":
          description: It is gone
          content:
            application/json: { schema: { $ref: "#/components/schemas/Deleted" } }

  /v1/destinations/{name}/pause:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/ifSettingsMatch"
    post:
      operationId: pauseDestination
      tags: [Destinations]
      summary: Stop sending, and keep queueing
      security: [{ token: [admin] }]
      responses:
        "200": { $ref: "#/components/responses/Destination" }

  /v1/destinations/{name}/resume:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/ifSettingsMatch"
    post:
      operationId: resumeDestination
      tags: [Destinations]
      summary: Send again
      security: [{ token: [admin] }]
      responses:
        "200": { $ref: "#/components/responses/Destination" }

  /v1/destinations/{name}/retry:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/ifSettingsMatch"
    post:
      operationId: retryDestination
      tags: [Destinations]
      summary: End every wait now
      description: If nothing is owed, the reply also has a `note` that says so.
      security: [{ token: [admin] }]
      responses:
        "200": { $ref: "#/components/responses/Destination" }

  /v1/destinations/{name}/test:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/ifSettingsMatch"
    post:
      operationId: testDestination
      tags: [Destinations]
      summary: Send a test event now
      security: [{ token: [admin] }]
      responses:
        "200":
          description: What happened
          content:
            application/json: { schema: { $ref: "#/components/schemas/TestResult" } }

  /v1/destinations/{name}/preview:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/ifSettingsMatch"
    post:
      operationId: previewDestination
      tags: [Destinations]
      summary: Fill the templates from a retained event, and send nothing
      security: [{ token: [admin] }]
      requestBody:
        content:
          application/json: { schema: { $ref: "#/components/schemas/PreviewRequest" } }
      responses:
        "200":
          description: What would be sent
          content:
            application/json: { schema: { $ref: "#/components/schemas/Preview" } }

  /v1/destinations/{name}/replay:
    parameters:
      - $ref: "#/components/parameters/name"
    post:
      operationId: replayEvents
      tags: [Destinations]
      summary: Send retained events again
      security: [{ token: [admin] }]
      parameters:
        - $ref: "#/components/parameters/ifSettingsMatch"
      requestBody:
        content:
          application/json: { schema: { $ref: "#/components/schemas/Replay" } }
      responses:
        "200":
          description: How many are owed again
          content:
            application/json: { schema: { $ref: "#/components/schemas/Replayed" } }

  /v1/destinations/{name}/backfill:
    parameters:
      - $ref: "#/components/parameters/name"
    post:
      operationId: backfillDestination
      tags: [Destinations]
      summary: Send the stored records as snapshot events
      security: [{ token: [admin] }]
      parameters:
        - $ref: "#/components/parameters/ifSettingsMatch"
      requestBody:
        content:
          application/json: { schema: { $ref: "#/components/schemas/Backfill" } }
      responses:
        "200":
          description: How many records will be gone through
          content:
            application/json: { schema: { $ref: "#/components/schemas/Backfilled" } }

  /v1/destinations/{name}/reconcile:
    parameters:
      - $ref: "#/components/parameters/name"
      - $ref: "#/components/parameters/ifSettingsMatch"
    post:
      operationId: reconcileIndex
      tags: [Destinations]
      summary: Compare an index with the records
      security: [{ token: [admin] }]
      requestBody:
        content:
          application/json: { schema: { $ref: "#/components/schemas/Reconcile" } }
      responses:
        "200":
          description: The differences found
          content:
            application/json: { schema: { $ref: "#/components/schemas/Differences" } }

  /v1/destinations/{name}/rotate-secret:
    parameters:
      - $ref: "#/components/parameters/name"
    post:
      operationId: rotateSecret
      tags: [Destinations]
      summary: Change a webhook's signing secret
      security: [{ token: [admin] }]
      parameters:
        - $ref: "#/components/parameters/ifSettingsMatch"
      requestBody:
        content:
          application/json: { schema: { $ref: "#/components/schemas/Rotation" } }
      responses:
        "200":
          description: The new secret, shown only here
          content:
            application/json: { schema: { $ref: "#/components/schemas/Rotated" } }

  /v1/deliveries:
    get:
      operationId: listDeliveries
      tags: [Deliveries]
      summary: List what is still owed
      security: [{ token: [read] }]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/destination"
        - name: state
          in: query
          description: Only deliveries in this state
          schema: { enum: [pending, in_flight, delayed] }
        - $ref: "#/components/parameters/explain"
      responses:
        "200":
          description: A page of deliveries
          content:
            application/json: { schema: { $ref: "#/components/schemas/DeliveryPage" } }

  /v1/deliveries/discard:
    post:
      operationId: discardDeliveries
      tags: [Deliveries]
      summary: Give up owed deliveries
      security: [{ token: [admin] }]
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/DeliveryChoice" } }
      responses:
        "200": { $ref: "#/components/responses/Discarded" }

  /v1/dead-letters:
    get:
      operationId: listDeadLetters
      tags: [Deliveries]
      summary: List dead letters
      security: [{ token: [admin] }]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/destination"
        - name: last_error
          in: query
          description: Only those with exactly this error
          schema: { type: string }
      responses:
        "200":
          description: A page of dead letters
          content:
            application/json: { schema: { $ref: "#/components/schemas/DeadLetterPage" } }

  /v1/dead-letters/causes:
    get:
      operationId: listDeadLetterCauses
      tags: [Deliveries]
      summary: Count dead letters by destination and error
      security: [{ token: [admin] }]
      responses:
        "200":
          description: Up to 1,000 causes
          content:
            application/json: { schema: { $ref: "#/components/schemas/CausePage" } }

  /v1/dead-letters/redrive:
    post:
      operationId: redriveDeadLetters
      tags: [Deliveries]
      summary: Owe dead letters again
      description: An empty body chooses all. Each joins the back of its subject, so it may arrive after newer events.
      security: [{ token: [admin] }]
      requestBody:
        content:
          application/json: { schema: { $ref: "#/components/schemas/DeadLetterChoice" } }
      responses:
        "200":
          description: How many are owed again
          content:
            application/json: { schema: { $ref: "#/components/schemas/Redriven" } }

  /v1/dead-letters/discard:
    post:
      operationId: discardDeadLetters
      tags: [Deliveries]
      summary: Give up dead letters
      description: Needs `ids` or `destination`.
      security: [{ token: [admin] }]
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/DeadLetterChoice" } }
      responses:
        "200": { $ref: "#/components/responses/Discarded" }

  /v1/status:
    get:
      operationId: getStatus
      tags: [Watching]
      summary: See whether everything is getting through
      security: [{ token: [read] }]
      responses:
        "200":
          description: The state of the box and of each destination
          content:
            application/json: { schema: { $ref: "#/components/schemas/Status" } }

  /v1/history:
    get:
      operationId: getHistory
      tags: [Watching]
      summary: Read the last hour of traffic
      security: [{ token: [read] }]
      responses:
        "200":
          description: Samples, oldest first
          content:
            application/json: { schema: { $ref: "#/components/schemas/History" } }

  /v1/backup:
    get:
      operationId: downloadBackup
      tags: [Watching]
      summary: Download a fresh backup
      security: [{ token: [admin] }]
      parameters:
        - name: allow_damage
          in: query
          description: Back up what is sound of damaged data, instead of answering `data_damaged`
          schema: { type: boolean, default: false }
      responses:
        "200":
          description: One SQLite file. It holds the destinations' secrets
          content:
            application/vnd.sqlite3: {}

  /v1/damage:
    get:
      operationId: listDamage
      tags: [Watching]
      summary: List what was found damaged on the disk
      security: [{ token: [admin] }]
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page of what was mended or lost, oldest first
          content:
            application/json: { schema: { $ref: "#/components/schemas/DamagePage" } }

  /v1/damage/clear:
    post:
      operationId: clearDamage
      tags: [Watching]
      summary: Accept the losses
      description: Ends the alert `data_lost`, and empties the list but for records that are still damaged.
      security: [{ token: [admin] }]
      requestBody:
        content:
          application/json: { schema: { $ref: "#/components/schemas/ClearDamage" } }
      responses:
        "200":
          description: How many losses were cleared
          content:
            application/json: { schema: { $ref: "#/components/schemas/Cleared" } }

  /v1/replica/drill:
    post:
      operationId: startDrill
      tags: [Watching]
      summary: Prove the replica
      description: >-
        Restores the replica into scratch space and checks it, sending nothing. `replica.drill` in the status tells how
        it ends. A box with no replica answers 404.
      security: [{ token: [admin] }]
      responses:
        "202":
          description: A drill is running
          content:
            application/json: { schema: { $ref: "#/components/schemas/DrillStatus" } }

  /metrics:
    get:
      operationId: getMetrics
      tags: [Watching]
      summary: Read metrics
      security: [{ token: [read] }]
      responses:
        "200":
          description: Prometheus text
          content:
            text/plain: {}

  /healthz:
    get:
      operationId: checkHealth
      tags: [Watching]
      summary: See whether the server is alive
      security: []
      responses:
        "200":
          description: It is
          content:
            application/json: { schema: { $ref: "#/components/schemas/Healthy" } }

  /readyz:
    get:
      operationId: checkReadiness
      tags: [Watching]
      summary: See whether writes are taken
      security: []
      responses:
        "200":
          description: They are; otherwise the answer is 503
          content:
            application/json: { schema: { $ref: "#/components/schemas/Healthy" } }

  /openapi.json:
    get:
      operationId: getOpenApi
      tags: [Watching]
      summary: Read this description
      security: [{ token: [read] }]
      responses:
        "200":
          description: OpenAPI 3.1
          content:
            application/json: { schema: { type: object } }

  /:
    get:
      operationId: getPage
      tags: [Watching]
      summary: Open the status page
      security: []
      responses:
        "200":
          description: The page
          content:
            text/html: {}
        "304":
          description: It has not changed

  /assets/{file}:
    parameters:
      - name: file
        in: path
        required: true
        description: The file's name
        schema: { type: string }
    get:
      operationId: getPageFile
      tags: [Watching]
      summary: Read a file of the status page
      security: []
      responses:
        "200":
          description: The file
          content:
            "*/*": {}
        "304":
          description: It has not changed
