// The form of each kind of destination and of source, made from the server's description of it. The server checks the values.
import {
  Boxes,
  Database,
  Globe,
  HardHat,
  type LucideIcon,
  Mail,
  Radio,
  Search,
  TextSearch,
  Webhook,
} from "lucide-preact";
import { link } from "../../address";
import type { DescribedField, DescribedKind } from "../../api/shapes";
import type { Setting } from "../../ui/settings";
import { capitalise } from "../../words";
import { bareNameHint } from "../events";

export interface Kind {
  label: string;
  about: string;
  icon: LucideIcon;
  isIndex: boolean;
  /** It holds the records as they are, as an index does too. */
  isMirror: boolean;
  /** Always in view. */
  main: Setting[];
  /** In view only for a new one. */
  whenMade: Setting[];
  /** Under "More settings". */
  more: Setting[];
}

const lines = { control: "lines", wide: true } as const;

const icons: Record<string, LucideIcon> = {
  webhook: Webhook,
  index: Search,
  meilisearch: TextSearch,
  mail: Mail,
  rest: Globe,
  postgres: Database,
  outboxd: Boxes,
  pull: HardHat,
};

const looks: Partial<Record<DescribedField["type"], Partial<Setting>>> = {
  text: lines,
  list: { shape: "list" },
  integer: { shape: "integer" },
  boolean: { shape: "boolean" },
  pairs: { shape: "pairs", ...lines },
  object: { shape: "json", ...lines },
  json: { shape: "json", ...lines },
};

const typingHelp: Partial<Record<DescribedField["type"], string>> = {
  pairs: "One on each line.",
  list: "Put commas between them.",
};

function choicesOf(field: DescribedField): Setting["choices"] {
  const yesOrNo = (value: unknown) => (value ? "Yes" : "No");
  const named =
    field.type === "boolean"
      ? [true, false].map((value): [string, string] => [String(value), yesOrNo(value)])
      : field.choices?.map((value): [string, string] => [value, value]);
  const usual = named?.find(([value]) => value === String(field.default));
  const unset = usual ? `Default: ${usual[1]}` : field.required ? "Choose one" : "Default";
  return named && [["", unset], ...named];
}

const warnOfBareNames = (patterns: string) =>
  patterns
    .split(",")
    .map((pattern) => bareNameHint(pattern.trim()))
    .find(Boolean);

function settingOf(field: DescribedField): Setting {
  const { name, label, type, help } = field;
  const usual =
    field.default === null || (typeof field.default === "object" && type !== "list")
      ? undefined
      : String(field.default);
  const setting: Setting = {
    name,
    label,
    help: `${help}${typingHelp[type] && !field.choices ? ` ${typingHelp[type]}` : ""}`,
    placeholder: field.example ?? usual,
    choices: choicesOf(field),
    control: field.secret && type === "string" ? "password" : undefined,
    wide: name === "url" || (type === "list" && !field.choices),
    warn: name === "events" ? warnOfBareNames : undefined,
    ...looks[type],
  };
  // With nothing stored yet, there is no difference between its default and leaving it out.
  const ticked = field.only_when_made && type === "boolean";
  return ticked ? { ...setting, control: "checkbox", initial: usual, help: undefined, wide: true } : setting;
}

/** One setting, or one for each member of a group. A kind's own groups lend their members their label. */
function settingsOf(field: DescribedField, isOwn: boolean): Setting[] {
  if (!field.fields) return [settingOf(field)];
  return field.fields.map(settingOf).map((member) => ({
    ...member,
    name: `${field.name}.${member.name}`,
    label: isOwn ? `${field.label}: ${member.label}` : member.label,
  }));
}

/** A field is a template, which may be plain text, if another says in what format it goes. */
function asTemplateAmong(fields: DescribedField[], setting: Setting): Setting {
  const formatSetting = `${setting.name.split(".").at(-1)}_format`;
  if (setting.shape !== "json" || !fields.some(({ name }) => name === formatSetting)) return setting;
  return { ...setting, shape: "template", formatSetting, help: `${setting.help} Text needs no quotes.` };
}

function formOf({ name, label, about, is_index, is_mirror, fields, common_fields = [] }: DescribedKind): Kind {
  const those = (wanted: (field: DescribedField) => unknown) =>
    [...fields, ...common_fields]
      .filter(wanted)
      .flatMap((field) => settingsOf(field, fields.includes(field)))
      .map((setting) => asTemplateAmong(fields, setting));
  return {
    label,
    about,
    icon: icons[name] ?? Radio,
    isIndex: Boolean(is_index),
    isMirror: Boolean(is_mirror),
    main: those((field) => field.prominent && !field.only_when_made),
    whenMade: those((field) => field.only_when_made),
    more: those((field) => !field.prominent && !field.only_when_made),
  };
}

/** Destinations or sources. Both are named things of some kind, and are added, edited and shown alike. */
export class Family {
  /** Filled before any view is drawn. */
  kinds: Record<string, Kind> = {};

  constructor(
    readonly noun: string,
    /** Its part of an address, in the page and in the API. */
    readonly part: string,
  ) {}

  learn(described: DescribedKind[]): void {
    this.kinds = Object.fromEntries(described.map((kind) => [kind.name, formOf(kind)]));
  }

  /** A kind that the server has not described has no settings. */
  kindOf(name: string): Kind {
    return this.kinds[name] ?? formOf({ name, label: name, about: "", fields: [] });
  }

  get trail(): [string, string] {
    return [capitalise(this.part), link([this.part])];
  }
}

export const destinations = new Family("destination", "destinations");
export const sources = new Family("source", "sources");

/** Takes the reply of `GET /v1/kinds`. */
export function learnKinds(reply: string): true {
  const described: { items: DescribedKind[]; sources: DescribedKind[] } = JSON.parse(reply);
  destinations.learn(described.items);
  sources.learn(described.sources);
  return true;
}
