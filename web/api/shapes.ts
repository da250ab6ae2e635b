// The parts of the API's replies that the page reads.
import type { JsonText } from "./json";
import type { Replica } from "./replica-shapes";

export interface List<Item> {
  items: Item[];
  next_cursor: string | null;
}

export interface Alert {
  name: string;
  destination: string | null;
  since: string;
  detail: string;
}

/** One destination's row of the status. */
export interface Lane {
  name: string;
  kind: string;
  state: "ok" | "throttled" | "failing" | "paused";
  reason: string | null;
  failing_since: string | null;
  next_try_at: string | null;
  pending: number;
  in_flight: number;
  delivered: number;
  dead: number;
  oldest_pending_seconds: number;
  last_error: string | null;
  backfill: { done: number; total: number } | null;
  reconciling: boolean;
  ordering: "subject" | "strict" | "none";
  retrying: boolean;
  behind: boolean;
  delayed: number;
  overlap_until: string | null;
  /** Only where workers pull. */
  workers?: { waiting: number; last_seen_at: string | null };
}

/** One source's row of the status. The counts but `failed` are since the server started. */
export interface Source {
  name: string;
  kind: string;
  state: "ok" | "failing" | "paused";
  reason: string | null;
  failing_since: string | null;
  last_error: string | null;
  stored: number;
  repeats: number;
  refused: number;
  turned_away: number;
  failed: number;
  last_stored_at: string | null;
  last_refusal: string | null;
  /** The path that a webhook's sender posts to. */
  inbox?: string;
}

/** Another box, by its token's name. What it says of itself is null until its first report. */
export interface Peer {
  name: string;
  last_seen: string;
  silent: boolean;
  conflict: string | null;
  collections: string[];
  reported_at: string | null;
  box: string | null;
  version: string | null;
  state: Status["overall"]["state"] | null;
  summary: string | null;
  backlog: number | null;
  alerts: { name: string | null; detail: string | null }[];
}

export interface Disk {
  free_bytes: number;
  floor_bytes: number;
  database_bytes: number;
  queue_bytes: number;
  search_bytes: number;
}

export interface Finding {
  name: string;
  severity: "warning" | "critical";
  destination: string | null;
  source?: string;
  peer?: string;
  title: string;
  detail: string | null;
  since: string | null;
}

export interface Clock {
  believed: boolean;
  now: string;
  /** What the system's clock says. */
  calendar: string;
  settles_in_seconds: number | null;
  time_zone: string;
}

export interface Status {
  name: string;
  version: string;
  uptime_seconds: number;
  state: "normal" | "saturated" | "writes_refused";
  reason: string | null;
  alerts: Alert[];
  overall: { state: "ok" | Finding["severity"]; summary: string; detail: string; findings: Finding[] };
  outbox: { last_seq: number; unfanned: number; pruned_through: number };
  clock: Clock;
  disk: Disk;
  backup: { last_at: string | null; last_error: string | null; downloaded_at?: string };
  replica: Replica | null;
  scrub: { last_at: string | null };
  erasures_pending: number;
  destinations: Lane[];
  sources: Source[];
  /** How many boxes report here. */
  peers: number;
  peers_troubled: number;
  inbox_listen: string | null;
}

export interface History {
  step_seconds: number;
  items: { at: string; writes: number; deliveries: number; failures: number; pending: number }[];
}

export interface OutboxEvent {
  id: string;
  seq: number;
  type: string;
  timestamp: string;
  source: string;
  subject: string | null;
  collection?: string;
  record_id?: string;
  erased?: true;
  data: JsonText;
}

export interface Outcome {
  verdict: string;
  status: number | null;
  error: string | null;
  excerpt: string | null;
  excerpt_cut?: true;
  duration_ms: number;
}

export interface Attempt extends Outcome {
  at: string;
  counted: boolean;
  left_out_before?: number;
}

export interface Waiting {
  for:
    | "turn"
    | "resume"
    | "earlier_event"
    | "throttle"
    | "recovery"
    | "retry"
    | "rate_limit"
    | "batch"
    | "delay"
    | "worker";
  event_id?: string;
}

export interface Delivery {
  destination: string;
  state: "pending" | "in_flight" | "delivered" | "dead" | "discarded" | "unconfirmed" | "delayed" | "dropped";
  next_attempt_at: string | null;
  attempts: Attempt[];
  waiting?: Waiting;
  /** Why it was dropped. */
  reason?: string;
  destination_deleted_at?: string;
  backfill?: { event_id: string; at: string };
}

export interface TracedEvent extends OutboxEvent {
  deliveries: Delivery[];
}

export interface OwedDelivery {
  event_id: string;
  seq: number;
  type: string;
  subject: string | null;
  state: Delivery["state"];
  attempt_count: number;
  next_attempt_at: string | null;
  waiting?: Waiting;
}

export interface DeadLetter {
  id: string;
  destination: string;
  event: OutboxEvent;
  attempt_count: number;
  last_error: string;
  dead_at: string;
  superseded: boolean;
}

export interface Cause {
  destination: string;
  last_error: string;
  count: number;
  newest_at: string;
}

export interface Collection {
  name: string;
  records: number;
  /** The source that alone writes it. */
  followed_by?: string;
}

export interface StoredRecord {
  id: string;
  created_at: string;
  updated_at: string;
  /** The box that owns it, if it is a copy. */
  source?: string;
  data: JsonText;
}

export interface Hit {
  collection: string;
  id: string;
  snippet: string;
  data: JsonText;
}

export interface DescribedField {
  name: string;
  type:
    | "string"
    | "text"
    | "list"
    | "boolean"
    | "integer"
    | "duration"
    | "rate"
    | "pairs"
    | "object"
    | "group"
    | "json";
  required: boolean;
  default: unknown;
  secret: boolean;
  label: string;
  help: string;
  prominent: boolean;
  only_when_made?: boolean;
  example?: string;
  choices?: string[];
  fields?: DescribedField[];
}

export interface DescribedKind {
  name: string;
  label: string;
  about: string;
  /** These three are for destinations alone. */
  is_index?: boolean;
  is_mirror?: boolean;
  common_fields?: DescribedField[];
  fields: DescribedField[];
}
