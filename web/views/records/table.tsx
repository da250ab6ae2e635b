// One collection as a table. Its columns, conditions, order and totals all stand in the address.
import { Columns3, Download, ListFilter, type LucideIcon, SearchX, Sigma } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import { amend } from "../../address";
import { api } from "../../api/client";
import { pageItems, usePages, useResource } from "../../api/resource";
import type { List, StoredRecord } from "../../api/shapes";
import { Button } from "../../ui/button";
import { Card, Empty } from "../../ui/layout";
import { Paged } from "../../ui/table";
import { ChooseColumns } from "./columns";
import { AddCondition, Chips, conditionsIn } from "./conditions";
import { exportRecords } from "./export";
import { fieldsOf, pathsIn, usualColumnsOf } from "./fields";
import { IndexBuild } from "./index-build";
import { RecordSheet } from "./sheet";
import { Totals } from "./totals";

function Toggle({
  icon: Icon,
  label,
  on,
  set,
}: {
  icon: LucideIcon;
  label: string;
  on: boolean;
  set: (on: boolean) => void;
}) {
  return (
    <button type="button" class="button small" aria-expanded={on} onClick={() => set(!on)}>
      <Icon /> {label}
    </button>
  );
}

export function CollectionTable({ collection, query }: { collection: string; query: URLSearchParams }) {
  const [panel, setPanel] = useState("");
  const [sort = "", order = "", prefix, group = ""] = ["sort", "order", "prefix", "group"].map(
    (name) => query.get(name) ?? "",
  );
  const conditions = conditionsIn(query);
  const matching = { prefix, ...conditions };
  const pages = usePages<StoredRecord>(["records", collection], { ...matching, sort, order });

  // The usual columns come from the first records, so that they stay while one pages, filters and sorts.
  const first = useResource<List<StoredRecord>>(api(["records", collection], { limit: pageItems }));
  const usual = useMemo(() => usualColumnsOf(fieldsOf(first.value?.items ?? [])), [first.value]);
  const fields = useMemo(
    () => fieldsOf([first.value?.items ?? [], pages.value?.items ?? []].flat()),
    [first.value, pages.value],
  );
  const columns = query.has("columns") ? pathsIn(query.get("columns") ?? "") : usual;
  const opener = (name: string) => ({
    label: name,
    on: panel === name,
    set: (on: boolean) => setPanel(on ? name : ""),
  });

  return (
    <>
      <IndexBuild collection={collection} />
      {query.has("totals") && first.value && <Totals {...{ collection, matching, fields, columns, group }} />}
      <Card>
        <header class="card-head tools">
          <div class="row">
            <Toggle icon={ListFilter} {...opener("Filter")} />
            <Toggle icon={Columns3} {...opener("Columns")} />
            <Toggle
              icon={Sigma}
              label="Totals"
              on={query.has("totals")}
              set={(on) => amend({ totals: on ? "yes" : null, group: null }, "replace")}
            />
          </div>
          <Button look="small" icon={Download} run={() => exportRecords(collection, { ...matching, sort }, columns)}>
            Export
          </Button>
        </header>
        {panel === "Filter" && <AddCondition fields={fields} conditions={conditions} />}
        {panel === "Columns" && <ChooseColumns fields={fields} columns={columns} />}
        <Chips conditions={conditions} />
        <Paged
          pages={first.value || first.problem ? pages : { ...pages, value: undefined }}
          empty={<Empty icon={SearchX} title={first.value?.items.length ? "No records match" : "No records yet"} />}
        >
          {(records) => <RecordSheet {...{ records, columns, fields }} stored={{ collection, sort, order }} />}
        </Paged>
      </Card>
    </>
  );
}
