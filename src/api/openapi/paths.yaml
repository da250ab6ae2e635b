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

# Each operation's `parameters` and `security` are added from its route's declaration when the document is served.
paths:
  /v1/records/{collection}/{id}:
    get:
      operationId: getRecord
      tags: [Records]
      summary: Read a record
      responses:
        "200":
          description: The record itself
          headers:
            ETag: { description: The record's seq in quotes, required: true, schema: { type: string } }
            Owning-Peer: { description: "Only for a peer's copy, which is read-only here", required: false, schema: { type: string } }
          content:
            application/json: { schema: { $ref: "#/components/schemas/Record" } }
        "304":
          description: It has not changed
    put:
      operationId: putRecord
      tags: [Records]
      summary: Create or replace a record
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
      responses:
        "200": { $ref: "#/components/responses/Receipt" }

  /v1/records/{collection}:
    get:
      operationId: listRecords
      tags: [Records]
      summary: List the records that match, by id or sorted
      responses:
        "200":
          description: A page of records
          headers:
            Follow-After: { description: The seq to follow the feed from, required: true, schema: { type: string } }
          content:
            application/json: { schema: { $ref: "#/components/schemas/RecordPage" } }
    post:
      operationId: createRecord
      tags: [Records]
      summary: Create a record under a new id, which sorts by time or is the next of the collection's sequence
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/Record" } }
      responses:
        "201": { $ref: "#/components/responses/Receipt" }
    patch:
      operationId: patchRecords
      tags: [Records]
      summary: Apply a JSON merge patch to each record that matches
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/Record" } }
      responses:
        "200": &bulk-result
          description: What was changed. With `progress`, lines of `{done, total}` and then that or a problem
          content:
            application/json: { schema: { $ref: "#/components/schemas/BulkResult" } }
            application/x-ndjson: {}
    delete:
      operationId: deleteRecords
      tags: [Records]
      summary: Delete the records that match
      responses:
        "200": *bulk-result

  /v1/aggregate/{collection}:
    get:
      operationId: aggregateRecords
      tags: [Records]
      summary: Count the records that match, and total their fields exactly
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
      responses:
        "200":
          description: A page of collections
          content:
            application/json: { schema: { $ref: "#/components/schemas/CollectionPage" } }

  /v1/collections/{name}:
    get:
      operationId: getCollection
      tags: [Records]
      summary: Read a collection's settings, and how far its indexes are built
      responses:
        "200": { $ref: "#/components/responses/Collection" }
    put:
      operationId: putCollection
      tags: [Records]
      summary: Replace a collection's settings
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
      responses:
        "200":
          description: The settings are gone
          content:
            application/json: { schema: { $ref: "#/components/schemas/Deleted" } }

  /v1/collections/{name}/sequence:
    post:
      operationId: setSequence
      tags: [Records]
      summary: Say where a collection's sequence of ids goes on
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
      summary: Search the records in the built-in search index
      responses:
        "200":
          description: A page of hits, best first
          content:
            application/json: { schema: { $ref: "#/components/schemas/SearchPage" } }

  /v1/import/{collection}:
    post:
      operationId: importRecords
      tags: [Records]
      summary: Import NDJSON, a JSON array or CSV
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
    get:
      operationId: exportRecords
      tags: [Records]
      summary: Export a collection, or the records that match
      responses:
        "200":
          description: A `RecordItem` on each line, or a CSV table
          headers:
            Follow-After: { description: The seq to follow the feed from, required: true, schema: { type: string } }
          content:
            application/x-ndjson: {}
            text/csv: {}

  /v1/events:
    get:
      operationId: listEvents
      tags: [Events]
      summary: Read the feed, oldest first
      responses:
        "200":
          description: A page of events
          content:
            application/json: { schema: { $ref: "#/components/schemas/EventPage" } }
    post:
      operationId: emitEvent
      tags: [Events]
      summary: Emit an event, now or later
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
      responses:
        "200":
          description: Messages whose `id` is a seq and whose `data` is an `Event`
          content:
            text/event-stream: {}

  /v1/events/{id}:
    get:
      operationId: getEvent
      tags: [Events]
      summary: Read an event and what became of it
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
      responses:
        "200":
          description: A page of scheduled events
          content:
            application/json: { schema: { $ref: "#/components/schemas/ScheduledPage" } }

  /v1/scheduled/preview:
    post:
      operationId: previewScheduled
      tags: [Events]
      summary: Show when an event would go and what it would hold, and store nothing
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/NewEvent" } }
      responses:
        "200":
          description: Its first times, and its data as of now
          content:
            application/json: { schema: { $ref: "#/components/schemas/ScheduledPreview" } }

  /v1/scheduled/{key}:
    get:
      operationId: getScheduled
      tags: [Events]
      summary: Read a scheduled event
      responses:
        "200":
          description: The scheduled event
          content:
            application/json: { schema: { $ref: "#/components/schemas/ScheduledEvent" } }
    delete:
      operationId: cancelScheduled
      tags: [Events]
      summary: Withdraw a scheduled event
      description: The answer is 404 if it has come due, or was never scheduled, and 409 if the configuration file sets it.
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
      responses:
        "200":
          description: A page of destinations, with secrets masked
          content:
            application/json: { schema: { $ref: "#/components/schemas/DestinationPage" } }

  /v1/destinations/{name}:
    get:
      operationId: getDestination
      tags: [Destinations]
      summary: Read a destination
      responses:
        "200": { $ref: "#/components/responses/Destination" }
    put:
      operationId: putDestination
      tags: [Destinations]
      summary: Create or replace a destination
      description: Replacing keeps the backlog. A masked value, or a secret left out, keeps what is stored.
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
      responses:
        "200":
          description: It is gone
          content:
            application/json: { schema: { $ref: "#/components/schemas/Deleted" } }

  /v1/destinations/{name}/pause:
    post:
      operationId: pauseDestination
      tags: [Destinations]
      summary: Stop sending, and keep queueing
      responses:
        "200": { $ref: "#/components/responses/Destination" }

  /v1/destinations/{name}/resume:
    post:
      operationId: resumeDestination
      tags: [Destinations]
      summary: Send again
      responses:
        "200": { $ref: "#/components/responses/Destination" }

  /v1/destinations/{name}/retry:
    post:
      operationId: retryDestination
      tags: [Destinations]
      summary: End every wait now
      description: If nothing is owed, the reply also has a `note` that says so.
      responses:
        "200": { $ref: "#/components/responses/Destination" }

  /v1/destinations/{name}/test:
    post:
      operationId: testDestination
      tags: [Destinations]
      summary: Send a test event now
      responses:
        "200":
          description: What happened
          content:
            application/json: { schema: { $ref: "#/components/schemas/TestResult" } }

  /v1/destinations/{name}/preview:
    post:
      operationId: previewDestination
      tags: [Destinations]
      summary: Fill the templates from a retained event, and send nothing
      requestBody:
        content:
          application/json: { schema: { $ref: "#/components/schemas/PreviewRequest" } }
      responses:
        "200":
          description: What would be sent
          content:
            application/json: { schema: { $ref: "#/components/schemas/Preview" } }

  /v1/destinations/{name}/replay:
    post:
      operationId: replayEvents
      tags: [Destinations]
      summary: Send retained events again
      requestBody:
        content:
          application/json: { schema: { $ref: "#/components/schemas/Replay" } }
      responses:
        "200":
          description: How many are owed again
          content:
            application/json: { schema: { $ref: "#/components/schemas/Replayed" } }

  /v1/destinations/{name}/backfill:
    post:
      operationId: backfillDestination
      tags: [Destinations]
      summary: Send the stored records as snapshot events
      requestBody:
        content:
          application/json: { schema: { $ref: "#/components/schemas/Backfill" } }
      responses:
        "200":
          description: How many records will be gone through
          content:
            application/json: { schema: { $ref: "#/components/schemas/Backfilled" } }

  /v1/destinations/{name}/reconcile:
    post:
      operationId: reconcileIndex
      tags: [Destinations]
      summary: Compare a mirror with the records
      requestBody:
        content:
          application/json: { schema: { $ref: "#/components/schemas/Reconcile" } }
      responses:
        "200":
          description: The differences found
          content:
            application/json: { schema: { $ref: "#/components/schemas/Differences" } }

  /v1/destinations/{name}/receive:
    post:
      operationId: receiveEvents
      tags: [Workers]
      summary: Lease events of a pull destination
      description: A narrow token needs `NAME:pull`, here and for `ack`, `nack` and `extend`.
      requestBody:
        content:
          application/json: { schema: { $ref: "#/components/schemas/Receive" } }
      responses:
        "200":
          description: The events, if any were ready within `wait`
          content:
            application/json: { schema: { $ref: "#/components/schemas/Received" } }

  /v1/destinations/{name}/ack:
    post:
      operationId: ackEvents
      tags: [Workers]
      summary: Say that leased events are done
      description: They count as delivered, and that is on disk before the reply.
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/Ack" } }
      responses:
        "200":
          description: How many leases it ended
          content:
            application/json: { schema: { $ref: "#/components/schemas/Acked" } }

  /v1/destinations/{name}/nack:
    post:
      operationId: nackEvents
      tags: [Workers]
      summary: Say that leased events failed
      description: Each spends an attempt, as when its lease ends.
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/Nack" } }
      responses:
        "200":
          description: How many leases it ended
          content:
            application/json: { schema: { $ref: "#/components/schemas/Nacked" } }

  /v1/destinations/{name}/extend:
    post:
      operationId: extendLeases
      tags: [Workers]
      summary: Hold leased events longer
      description: Each lease then ends `lease` from now.
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/Extend" } }
      responses:
        "200":
          description: How many leases go on
          content:
            application/json: { schema: { $ref: "#/components/schemas/Extended" } }

  /v1/destinations/{name}/rotate-secret:
    post:
      operationId: rotateSecret
      tags: [Destinations]
      summary: Change a webhook's signing secret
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
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/DeadLetterChoice" } }
      responses:
        "200": { $ref: "#/components/responses/Discarded" }

  /v1/sources:
    get:
      operationId: listSources
      tags: [Sources]
      summary: List the sources
      responses:
        "200":
          description: A page of them
          content:
            application/json: { schema: { $ref: "#/components/schemas/SourcePage" } }

  /v1/sources/{name}:
    get:
      operationId: getSource
      tags: [Sources]
      summary: Read a source
      responses:
        "200": { $ref: "#/components/responses/Source" }
    put:
      operationId: putSource
      tags: [Sources]
      summary: Create or replace a source
      description: A masked value, or a secret left out, keeps what is stored.
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/Source" } }
      responses:
        "200": { $ref: "#/components/responses/Source" }
        "201": { $ref: "#/components/responses/Source" }
    delete:
      operationId: deleteSource
      tags: [Sources]
      summary: Delete a source with its failed messages
      responses:
        "200":
          description: It is gone. Its records stay
          content:
            application/json: { schema: { $ref: "#/components/schemas/Deleted" } }

  /v1/sources/{name}/pause:
    post:
      operationId: pauseSource
      tags: [Sources]
      summary: Take nothing in for now
      responses:
        "200": { $ref: "#/components/responses/Source" }

  /v1/sources/{name}/resume:
    post:
      operationId: resumeSource
      tags: [Sources]
      summary: Take messages in again
      responses:
        "200": { $ref: "#/components/responses/Source" }

  /v1/sources/{name}/failed:
    get:
      operationId: listFailedMessages
      tags: [Sources]
      summary: List the messages that could not be stored
      responses:
        "200":
          description: A page of them, oldest first
          content:
            application/json: { schema: { $ref: "#/components/schemas/FailedMessagePage" } }

  /v1/sources/{name}/retry:
    post:
      operationId: retryFailedMessages
      tags: [Sources]
      summary: Try to store failed messages again
      requestBody:
        content:
          application/json: { schema: { $ref: "#/components/schemas/FailedChoice" } }
      responses:
        "200":
          description: What became of them
          content:
            application/json: { schema: { $ref: "#/components/schemas/Retried" } }

  /v1/sources/{name}/discard:
    post:
      operationId: discardFailedMessages
      tags: [Sources]
      summary: Give up failed messages
      requestBody:
        content:
          application/json: { schema: { $ref: "#/components/schemas/FailedChoice" } }
      responses:
        "200": { $ref: "#/components/responses/Discarded" }

  /v1/follow/changes:
    get:
      operationId: followChanges
      tags: [Following]
      summary: For a box that follows this one, the changes past a cursor
      responses:
        "200":
          description: Whole commits, or word that the follower must compare first
          content:
            application/json: { schema: { $ref: "#/components/schemas/OwnerAnswer" } }

  /v1/follow/compare:
    post:
      operationId: followCompare
      tags: [Following]
      summary: For a box that follows this one, which spans of its copy differ
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/FollowedSpans" } }
      responses:
        "200":
          description: A flag for each of the first few spans
          content:
            application/json: { schema: { $ref: "#/components/schemas/OwnerAnswer" } }

  /v1/follow/differences:
    get:
      operationId: followDifferences
      tags: [Following]
      summary: For a box that follows this one, the records that it lacks in a span
      responses:
        "200":
          description: Those records, and which of its own are right
          content:
            application/json: { schema: { $ref: "#/components/schemas/OwnerAnswer" } }

  /v1/follow/erased:
    post:
      operationId: followErased
      tags: [Following]
      summary: For a box that follows this one, which records have been erased
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/FollowedIds" } }
      responses:
        "200":
          description: Their places among the ids
          content:
            application/json: { schema: { $ref: "#/components/schemas/OwnerAnswer" } }

  /v1/inbox/{name}:
    post:
      operationId: postToInbox
      tags: [Sources]
      summary: Take a provider's signed message
      description: The signature stands in for a token. Its headers are those of the source's `verify`. Any query is ignored.
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/Record" } }
      responses:
        "200":
          description: It is on disk, or is a repeat
          content:
            application/json: { schema: { $ref: "#/components/schemas/Arrival" } }
        "202":
          description: It could not be stored, and is kept among the failed messages
          content:
            application/json: { schema: { $ref: "#/components/schemas/Arrival" } }

  /v1/status:
    get:
      operationId: getStatus
      tags: [Watching]
      summary: See whether everything is getting through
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
      responses:
        "200":
          description: One SQLite file. It holds the destinations' secrets
          content:
            application/vnd.sqlite3: {}

  /v1/peers:
    get:
      operationId: listPeers
      tags: [Watching]
      summary: List the boxes that mirror to this one or follow it
      responses:
        "200":
          description: A page of them, by name
          content:
            application/json: { schema: { $ref: "#/components/schemas/PeerPage" } }
    post:
      operationId: reportAsPeer
      tags: [Between boxes]
      summary: Say how a box is
      description: Takes `report`. Only boxes need this route. Its body may be a zstd frame.
      requestBody:
        content:
          application/json: { schema: { $ref: "#/components/schemas/PeerRequest" } }
      responses:
        "200":
          description: It is noted
          content:
            application/json: { schema: { $ref: "#/components/schemas/PeerAnswer" } }

  /v1/peers/{name}:
    get:
      operationId: getPeer
      tags: [Watching]
      summary: Read a peer
      responses:
        "200":
          description: The peer
          headers:
            ETag: { description: "Changes when another run holds its token, or its silence or conflict begins or ends", schema: { type: string } }
          content:
            application/json: { schema: { $ref: "#/components/schemas/Peer" } }
    delete:
      operationId: forgetPeer
      tags: [Watching]
      summary: Forget a peer
      description: Its alerts end, its records stay, and the next box with its token is accepted.
      responses:
        "200":
          description: It is forgotten
          content:
            application/json: { schema: { $ref: "#/components/schemas/PeerForgotten" } }

  /v1/mirror/batch:
    post:
      operationId: storePeerBatch
      tags: [Between boxes]
      summary: Store a peer's records
      description: Takes `number`, `floor`, `overrules`, `paths` and `records`. A narrow token needs `COLLECTION:mirror`. The body may be a zstd frame.
      requestBody:
        content:
          application/json: { schema: { $ref: "#/components/schemas/PeerRequest" } }
      responses:
        "200":
          description: All is committed but what `refused` names
          content:
            application/json: { schema: { $ref: "#/components/schemas/PeerAnswer" } }

  /v1/mirror/versions:
    post:
      operationId: listPeerVersions
      tags: [Between boxes]
      summary: List the versions of a peer's records
      description: Takes `collection` and `after`, or `removed_after`, or none. A narrow token needs `COLLECTION:mirror`. The body may be a zstd frame.
      requestBody:
        content:
          application/json: { schema: { $ref: "#/components/schemas/PeerRequest" } }
      responses:
        "200":
          description: "`versions` and `has_more`; or `removed`, `through` and `has_more`; or else `collections`"
          content:
            application/json: { schema: { $ref: "#/components/schemas/PeerAnswer" } }

  /v1/mirror/records:
    post:
      operationId: fetchPeerRecords
      tags: [Between boxes]
      summary: Give a peer its records back
      description: Takes `subjects`. A narrow token needs `COLLECTION:mirror`. The body may be a zstd frame.
      requestBody:
        content:
          application/json: { schema: { $ref: "#/components/schemas/PeerRequest" } }
      responses:
        "200":
          description: The `records` among the first `covered` subjects
          content:
            application/json: { schema: { $ref: "#/components/schemas/PeerAnswer" } }

  /v1/damage:
    get:
      operationId: listDamage
      tags: [Watching]
      summary: List what was found damaged on the disk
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
      description: Ends the alerts for what is listed, and empties the list but for records that are still damaged.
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
      responses:
        "200":
          description: The page
          content:
            text/html: {}
        "304":
          description: It has not changed

  /assets/{file}:
    get:
      operationId: getPageFile
      tags: [Watching]
      summary: Read a file of the status page
      responses:
        "200":
          description: The file
          content:
            "*/*": {}
        "304":
          description: It has not changed
