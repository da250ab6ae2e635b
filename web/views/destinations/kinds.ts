// The form of each kind of destination, made from the server's description of it. The server checks the values.
import { type LucideIcon, Mail, Radio, Search, TextSearch, Webhook } from "lucide-preact";
import type { DescribedField, DescribedKind, List } from "../../api/shapes";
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

const lines = { control: "lines", wide: true } as const;

const icons: Record<string, LucideIcon> = { webhook: Webhook, index: Search, meilisearch: TextSearch, mail: Mail };

const looks: Partial<Record<DescribedField["type"], Partial<Setting>>> = {
  text: lines,
  integer: { shape: "integer" },
  boolean: { shape: "boolean" },
  pairs: { shape: "pairs", ...lines },
  object: { shape: "json", ...lines },
  json: { shape: "json", ...lines },
};

function choicesOf(field: DescribedField): Setting["choices"] {
  const yesOrNo = (value: unknown) => (value ? "Yes" : "No");
  const named =
    field.type === "boolean"
      ? [true, false].map((value): [string, string] => [String(value), yesOrNo(value)])
      : field.choices?.map((value): [string, string] => [value, value]);
  const usual = named?.find(([value]) => value === String(field.default));
  return named && [["", usual ? `Default: ${usual[1]}` : "Default"], ...named];
}

/** One setting, or one for each member of a group. */
function settingsOf(field: DescribedField): Setting[] {
  const { name, label, type, help } = field;
  if (field.fields) {
    const members = field.fields.flatMap(settingsOf);
    return members.map((member) => ({ ...member, name: `${name}.${member.name}`, label: `${label}: ${member.label}` }));
  }
  const usual = field.default === null || typeof field.default === "object" ? undefined : String(field.default);
  return [
    {
      name,
      label,
      help: type === "pairs" ? `${help} One on each line.` : help,
      placeholder: field.example ?? usual,
      choices: choicesOf(field),
      control: field.secret && type === "string" ? "password" : undefined,
      wide: name === "url",
      ...looks[type],
    },
  ];
}

function formOf({ name, label, about, is_index, needs_events, fields }: DescribedKind): Kind {
  const filter = is_index ? collections : { ...events, placeholder: needs_events ? "orders.created" : "*" };
  return {
    label,
    about,
    icon: icons[name] ?? Radio,
    isIndex: is_index,
    main: [...fields.filter((field) => field.prominent).flatMap(settingsOf), filter],
    more: fields.filter((field) => !field.prominent).flatMap(settingsOf),
  };
}

/** Filled before any view is drawn. */
export const kinds: Record<string, Kind> = {};

/** Takes the reply of `GET /v1/kinds`. */
export function learnKinds(reply: string): Record<string, Kind> {
  const described: List<DescribedKind> = JSON.parse(reply);
  for (const kind of described.items) kinds[kind.name] = formOf(kind);
  return kinds;
}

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
    help: "Then it is held, or without patience a dead letter.",
  },
  {
    name: "retry.patience",
    label: "Patience",
    placeholder: "7d with 12 attempts, else 0s",
    help: "How long it is held while nothing shows that the destination works.",
  },
  { name: "retry.base", label: "First retry after", placeholder: "30s", help: "The wait doubles each time." },
  { name: "retry.cap", label: "Longest wait", placeholder: "1h", help: "Between two attempts." },
  { name: "cooldown", label: "Cooldown", placeholder: "5m", help: "After the destination asks us to slow down." },
  { name: "rate_limit", label: "Rate limit", placeholder: "None", help: "Such as 100/s or 30/h." },
];

/** A kind that the server has not described still gets the settings that all kinds share. */
export const kindOf = (name: string): Kind =>
  kinds[name] ?? { label: name, about: "", icon: Webhook, isIndex: false, main: [], more: [] };

export const moreSettings = (kind: Kind) => [...kind.more, ...delivery, ...(kind.isIndex ? [] : [ordering])];
