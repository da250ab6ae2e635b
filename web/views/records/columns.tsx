import { amend } from "../../address";
import { Button } from "../../ui/button";
import { Exact } from "../../ui/exact";
import { type KnownField, labelOf, listOf, times } from "./fields";

export function ChooseColumns({ fields, columns }: { fields: KnownField[]; columns: string[] }) {
  const offered = new Set([...fields.map(({ path }) => path), ...Object.keys(times), ...columns]);
  const show = (paths: string[]) => amend({ columns: listOf(paths) }, "replace");

  function add(event: SubmitEvent) {
    event.preventDefault();
    const form = event.target as HTMLFormElement;
    const path = String(new FormData(form).get("path"));
    if (path && !columns.includes(path)) show([...columns, path]);
    form.reset();
  }

  return (
    <div class="panel">
      <fieldset class="ticks">
        <legend class="unseen">Columns</legend>
        {[...offered].map((path) => {
          const shown = columns.includes(path);
          const toggle = () => show(shown ? columns.filter((each) => each !== path) : [...columns, path]);
          return (
            <label key={path}>
              <input type="checkbox" checked={shown} onChange={toggle} />
              <Exact text={labelOf(path)} />
            </label>
          );
        })}
      </fieldset>
      <form class="filter" onSubmit={add}>
        <input name="path" aria-label="Another field" placeholder="Another field, such as lines.0.sku" />
        <button type="submit" class="button">
          Add column
        </button>
        <Button run={() => amend({ columns: null }, "replace")}>Reset</Button>
      </form>
    </div>
  );
}
