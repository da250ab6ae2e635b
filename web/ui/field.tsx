import { Search } from "lucide-preact";
import { go } from "../address";

export interface FieldProps {
  name: string;
  label: string;
  control?: "text" | "password" | "datetime-local" | "lines" | "checkbox";
  /** Makes it a menu, of values and their labels. */
  choices?: [string, string][];
  /** What it holds at first. A ticked checkbox holds "true". */
  initial?: string;
  placeholder?: string;
  help?: string;
  error?: string;
  /** Takes a whole line of the form. */
  wide?: boolean;
}

export function Field({ name, label, control = "text", choices, initial, placeholder, help, error, wide }: FieldProps) {
  const id = `field-${name}`;
  const common = { id, name, "aria-invalid": Boolean(error), "aria-describedby": `${id}-note` };
  const typed = { ...common, placeholder, defaultValue: initial, spellcheck: false, autocapitalize: "off" as const };

  function input() {
    if (control === "checkbox")
      return <input {...common} type="checkbox" value="true" defaultChecked={initial === "true"} />;
    if (control === "lines") return <textarea {...typed} rows={3} />;
    if (control === "password") return <input {...typed} type="password" autocomplete="new-password" />;
    if (control === "datetime-local") return <input {...typed} type="datetime-local" />;
    if (!choices) return <input {...typed} type="text" autocomplete="off" />;
    return (
      <select {...common}>
        {choices.map(([value, text]) => (
          <option key={value} value={value} selected={value === initial}>
            {text}
          </option>
        ))}
      </select>
    );
  }

  return (
    <div class={`field ${control} ${wide ? "wide" : ""}`}>
      <label for={id}>{label}</label>
      {input()}
      <p id={`${id}-note`} class={error ? "error" : "muted"} role={error ? "alert" : undefined}>
        {error ?? help}
      </p>
    </div>
  );
}

interface FilterProps {
  /** The view whose address takes the filter. */
  view: string[];
  inputs: { name: string; label: string; value: string }[];
  button: string;
  /** Parameters of the address that stay as they are. */
  keep?: Record<string, string | null>;
}

export function Filter({ view, inputs, button, keep }: FilterProps) {
  function submit(event: SubmitEvent) {
    event.preventDefault();
    const form = new FormData(event.target as HTMLFormElement);
    go(view, { ...keep, ...Object.fromEntries(inputs.map(({ name }) => [name, String(form.get(name)).trim()])) });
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
