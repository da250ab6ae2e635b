// The fields of each kind of destination. The server checks their values; the form only shapes them.
import { type LucideIcon, Mail, Radio, Search, TextSearch, Webhook } from "lucide-preact";
import type { FieldProps } from "../../ui/field";

/** How a field's text becomes JSON: `list` is split at commas, and `pairs` has a `name: value` on each line. */
export type Shape = "string" | "integer" | "boolean" | "list" | "json" | "pairs";

export interface Setting extends FieldProps {
  shape?: Shape;
}

export interface Kind {
  label: string;
  about: string;
  icon: LucideIcon;
  isIndex: boolean;
  /** Always in view. */
  main: Setting[];
  /** Under "More settings", before those of delivery. */
  more: Setting[];
}

const same = (...values: string[]) => values.map((value): [string, string] => [value, value]);

const events: Setting = {
  name: "events",
  label: "Events",
  shape: "list",
  placeholder: "*",
  help: "Type patterns with commas between, such as orders.*, stock.low",
  wide: true,
};

const collections: Setting = {
  name: "collections",
  label: "Collections",
  shape: "list",
  placeholder: "*",
  help: "Names or patterns, with commas between.",
  wide: true,
};

const caFile: Setting = { name: "ca_file", label: "CA file", help: "A path on the box, for a private authority." };

const lines = { control: "lines", wide: true } as const;

export const kinds: Record<string, Kind> = {
  webhook: {
    label: "Webhook",
    about: "Signed HTTP requests",
    icon: Webhook,
    isIndex: false,
    main: [{ name: "url", label: "URL", placeholder: "https://example.com/hooks/orders", wide: true }, events],
    more: [
      {
        name: "secret",
        label: "Signing secret",
        placeholder: "whsec_…",
        help: "A new webhook gets one if this is empty.",
      },
      { name: "method", label: "Method", choices: same("POST", "PUT", "PATCH", "DELETE") },
      {
        name: "headers",
        label: "Headers",
        shape: "pairs",
        ...lines,
        placeholder: "Name: value",
        help: "One on each line.",
      },
      {
        name: "body",
        label: "Body template",
        shape: "json",
        ...lines,
        placeholder: '{"text": "Order {{record_id}}"}',
        help: "JSON to send in place of the event.",
      },
      {
        name: "batch_size",
        label: "Batch size",
        shape: "integer",
        placeholder: "1",
        help: "Most events in one request.",
      },
      caFile,
      { name: "proxy", label: "Proxy", placeholder: "http://proxy:3128" },
    ],
  },
  meilisearch: {
    label: "Meilisearch",
    about: "An index per collection",
    icon: TextSearch,
    isIndex: true,
    main: [
      { name: "url", label: "URL", placeholder: "http://127.0.0.1:7700" },
      { name: "api_key", label: "API key", control: "password" },
      collections,
    ],
    more: [
      { name: "index_prefix", label: "Index prefix", help: "Put before each collection's name." },
      caFile,
      {
        name: "settings",
        label: "Index settings",
        shape: "json",
        ...lines,
        help: "JSON, applied to each index it makes.",
      },
    ],
  },
  mail: {
    label: "Mail",
    about: "Messages over SMTP",
    icon: Mail,
    isIndex: false,
    main: [
      { name: "url", label: "Server", placeholder: "smtp://mail.example.com:587", wide: true },
      { name: "username", label: "User name" },
      { name: "password", label: "Password", control: "password" },
      { ...events, placeholder: "orders.created" },
      { name: "from", label: "From", placeholder: "shop@example.com" },
      { name: "to", label: "To", placeholder: "{{data.email}}" },
      { name: "subject", label: "Subject", placeholder: "Order {{record_id}}", wide: true },
      {
        name: "text",
        label: "Text",
        ...lines,
        help: "To, subject, text and HTML are Mustache templates over the event.",
      },
    ],
    more: [
      { name: "html", label: "HTML", ...lines },
      {
        name: "starttls",
        label: "STARTTLS",
        shape: "boolean",
        choices: [
          ["", "Required, except on loopback"],
          ["true", "Required"],
          ["false", "Off"],
        ],
      },
      { name: "recipient_limit", label: "Limit per recipient", placeholder: "30/h" },
      caFile,
    ],
  },
  kafka: {
    label: "Kafka",
    about: "Messages on a topic",
    icon: Radio,
    isIndex: false,
    main: [
      { name: "brokers", label: "Brokers", placeholder: "kafka-1:9092,kafka-2:9092" },
      { name: "topic", label: "Topic" },
      events,
    ],
    more: [
      {
        name: "properties",
        label: "Properties",
        shape: "pairs",
        ...lines,
        placeholder: "security.protocol: SASL_SSL",
        help: "For librdkafka, one on each line.",
      },
    ],
  },
  index: {
    label: "Built-in search",
    about: "Full text, on this box",
    icon: Search,
    isIndex: true,
    main: [collections],
    more: [],
  },
};

const ordering: Setting = {
  name: "ordering",
  label: "Ordering",
  choices: [
    ["subject", "In order per subject"],
    ["strict", "One at a time"],
    ["none", "Any order"],
  ],
};

const delivery: Setting[] = [
  {
    name: "where",
    label: "Only where",
    shape: "json",
    ...lines,
    placeholder: '{"status": "paid", "total": {"gte": 100}}',
    help: "Conditions on the data. Operators: not, in, exists, gt, gte, lt, lte.",
  },
  { name: "concurrency", label: "Concurrency", shape: "integer", placeholder: "16", help: "Most requests in flight." },
  { name: "timeout", label: "Timeout", placeholder: "15s", help: "For one whole request." },
  {
    name: "retry.max_attempts",
    label: "Attempts",
    shape: "integer",
    placeholder: "12",
    help: "Then it is a dead letter.",
  },
  { name: "retry.base", label: "First retry after", placeholder: "30s", help: "The wait doubles each time." },
  { name: "retry.cap", label: "Longest wait", placeholder: "1h", help: "Between two attempts." },
  { name: "cooldown", label: "Cooldown", placeholder: "5m", help: "After the destination asks us to slow down." },
  { name: "rate_limit", label: "Rate limit", placeholder: "None", help: "Such as 100/s or 30/h." },
];

/** A kind that this page does not know still gets the settings that all kinds share. */
export const kindOf = (name: string): Kind =>
  kinds[name] ?? { label: name, about: "", icon: Webhook, isIndex: false, main: [], more: [] };

export const moreSettings = (kind: Kind) => [...kind.more, ...delivery, ...(kind.isIndex ? [] : [ordering])];
