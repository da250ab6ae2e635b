import { Search } from "lucide-preact";
import { amend, type Query } from "../address";
import { loadAfresh } from "../api/client";
import { firstPage } from "../api/resource";

export interface FieldProps {
  name: string;
  label: string;
  control?: "text" | "password" | "datetime-local" | "date" | "time" | "amount" | "lines" | "checkbox";
  /** Makes it a menu, of values and their labels. */
  choices?: [string, string][];
  /** Offered while one types. */
  suggestions?: string[];
  /** What it holds at first. A ticked checkbox holds "true". */
  initial?: string;
  placeholder?: string;
  help?: string;
  /** What it holds is allowed, but probably not what was meant. */
  warning?: string;
  error?: string;
  /** Takes a whole line of the form. */
  wide?: boolean;
  rows?: number;
}

const mask = "********";

/** The mask stands for a stored secret as a whole. An edit that touches it takes all of it away. */
function replaceMask(event: InputEvent): void {
  const input = event.currentTarget as HTMLInputElement;
  const [from, to] = [input.selectionStart ?? 0, input.selectionEnd ?? 0];
  const at = input.value.indexOf(mask, from - mask.length);
  const deletes = event.inputType.startsWith("delete");
  const reach = deletes && from === to ? (event.inputType.endsWith("Backward") ? -1 : 1) : 0;
  const beside = (from === at && reach < 0) || (from === at + mask.length && reach > 0);
  if (at < 0 || at > to || beside || !/^(delete|insert(Text|From|Comp))/.test(event.inputType)) return;
  if (from !== to && (to === at || from === at + mask.length)) return;
  input.setRangeText("", Math.min(from, at), Math.max(to, at + mask.length), "end");
  if (!deletes) return;
  event.preventDefault();
  input.dispatchEvent(new Event("input", { bubbles: true }));
}

/** Wrapping more than this would stall the browser. */
const wrappedCharactersMax = 20_000;

export function Field(props: FieldProps) {
  const { name, label, control = "text", choices, suggestions, initial, placeholder, help, warning, error } = props;
  const id = `field-${encodeURIComponent(name)}`;
  const common = { id, name, "aria-invalid": Boolean(error), "aria-describedby": `${id}-note` };
  const typed = {
    ...common,
    placeholder,
    defaultValue: initial,
    spellcheck: false,
    autocapitalize: "off" as const,
    onBeforeInput: initial?.includes(mask) ? replaceMask : undefined,
  };

  function input() {
    if (control === "checkbox")
      return <input {...common} type="checkbox" value="true" defaultChecked={initial === "true"} />;
    if (control === "lines") {
      const wrap = (initial ?? "").length > wrappedCharactersMax ? "off" : undefined;
      return <textarea {...typed} rows={props.rows ?? 3} wrap={wrap} />;
    }
    if (control === "password") return <input {...typed} type="password" autocomplete="new-password" />;
    if (control === "datetime-local") return <input {...typed} type="datetime-local" />;
    if (control === "date") return <input {...typed} type="date" max="9999-12-31" />;
    if (control === "time") return <input {...typed} type="time" />;
    // Not `type="number"`, which drops a comma that the browser's language does not expect.
    if (control === "amount") return <input {...typed} type="text" autocomplete="off" inputMode="decimal" />;
    if (!choices) return <input {...typed} type="text" autocomplete="off" list={suggestions && `${id}-list`} />;
    return (
      <select {...common}>
        {choices.map(([value, text]) => (
          <option key={value} value={value} ref={chosenAtFirst(value === initial)}>
            {text}
          </option>
        ))}
      </select>
    );
  }

  return (
    <div class={`field ${control} ${props.wide ? "wide" : ""}`}>
      <label for={id}>{label}</label>
      {input()}
      {suggestions && (
        <datalist id={`${id}-list`}>
          {suggestions.map((value) => (
            <option key={value} value={value} />
          ))}
        </datalist>
      )}
      <p id={`${id}-note`} class={error ? "error" : warning ? "warning" : "muted"} role={error ? "alert" : undefined}>
        {error ?? warning ?? help}
      </p>
    </div>
  );
}

/** As a default, which drawing the form again does not put back over the user's choice. */
const chosenAtFirst = (chosen: boolean) => (option: HTMLOptionElement | null) => {
  if (option && option.defaultSelected !== chosen) option.defaultSelected = chosen;
};

interface MenuProps {
  label: string;
  value: string;
  choices: [string, string][];
  choose: (value: string) => void;
}

/** A choice that takes effect at once. */
export function Menu({ label, value, choices, choose }: MenuProps) {
  return (
    <label class="inline">
      {label}
      <select value={value} onChange={(event) => choose(event.currentTarget.value)}>
        {choices.map(([each, text]) => (
          <option key={each} value={each}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

interface FilterProps {
  /** Each is a parameter of the address. With `exact`, spaces at its ends count. */
  inputs: { name: string; label: string; value: string; exact?: boolean }[];
  button: string;
  /** Also goes into the address. */
  besides?: Query;
}

export function Filter({ inputs, button, besides }: FilterProps) {
  function submit(event: SubmitEvent) {
    event.preventDefault();
    const form = new FormData(event.target as HTMLFormElement);
    const typed = inputs.map(({ name, exact }) => [
      name,
      exact ? String(form.get(name)) : String(form.get(name)).trim(),
    ]);
    amend({ ...Object.fromEntries(typed), ...firstPage, ...besides });
    // The address may be what it was, and the answer still another.
    loadAfresh();
  }

  // The address can also change by the back button, and the inputs must then follow it.
  const follow = (value: string) => (input: HTMLInputElement | null) => {
    if (!input || input.defaultValue === value) return;
    input.defaultValue = value;
    input.value = value;
  };

  return (
    <form class="filter" onSubmit={submit}>
      {inputs.map(({ name, label, value }) => (
        <input key={name} ref={follow(value)} type="search" name={name} aria-label={label} placeholder={label} />
      ))}
      <button type="submit" class="button">
        <Search /> {button}
      </button>
    </form>
  );
}
