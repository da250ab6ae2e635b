// One collection as a table. Its columns, conditions, order and totals all stand in the address.
import { Columns3, Download, ListFilter, Pencil, SearchX, Sigma, Trash2 } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import { amend } from "../../address";
import { api } from "../../api/client";
import { pageItems, refreshMs, usePages, useResource } from "../../api/resource";
import type { List, StoredRecord } from "../../api/shapes";
import { Button, Toggle } from "../../ui/button";
import { Card, Empty } from "../../ui/layout";
import { Paged } from "../../ui/table";
import { AddCondition } from "./add-condition";
import { changeMatching, deleteMatching } from "./bulk";
import { ChooseColumns } from "./columns";
import { Chips, conditionsIn } from "./conditions";
import { exportRecords } from "./export";
import { fieldsOf, pathsIn, usualColumnsOf } from "./fields";
import { IndexBuild } from "./index-build";
import { RecordSheet } from "./sheet";
import { Totals } from "./totals";

/** The records at one end of a collection, from which its fields are learnt. */
const useSample = (collection: string, order: string) =>
  useResource<List<StoredRecord>>(api(["records", collection], { limit: pageItems, order }), {
    everyMs: 5 * refreshMs,
  });

interface TableProps {
  collection: string;
  query: URLSearchParams;
  isFollowed: boolean;
}

export function CollectionTable({ collection, query, isFollowed }: TableProps) {
  const [panel, setPanel] = useState("");
  const [sort = "", order = "", prefix = ""] = ["sort", "order", "prefix"].map((name) => query.get(name) ?? "");
  const conditions = conditionsIn(query);
  const matching = { prefix, ...conditions };
  const pages = usePages<StoredRecord>(["records", collection], { ...matching, sort, order });

  // The usual columns come from the first records, so that they stay while one pages, filters and sorts.
  const [first, last] = [useSample(collection, "asc"), useSample(collection, "desc")];
  const sample = first.value?.items.length ? first.value : pages.value;
  const usual = useMemo(() => usualColumnsOf(fieldsOf(sample?.items ?? [])), [sample]);
  const fields = useMemo(
    () => fieldsOf([first, last, pages].flatMap(({ value }) => value?.items ?? [])),
    [first.value, last.value, pages.value],
  );
  const columns = query.has("columns") ? pathsIn(query.get("columns") ?? "") : usual;
  const selection = { collection, prefix, conditions };
  const opener = (name: string) => ({ expanded: panel === name, run: () => setPanel(panel === name ? "" : name) });
  const hasTotals = query.has("totals");
  const toggleTotals = () => amend({ totals: hasTotals ? null : "yes", group: null, chart: null }, "replace");

  return (
    <>
      <IndexBuild collection={collection} />
      {hasTotals && first.value && last.value && <Totals {...{ collection, matching, fields, columns, query }} />}
      <Card>
        <header class="card-head tools">
          <div class="row">
            <Toggle icon={ListFilter} {...opener("Filter")}>
              Filter
            </Toggle>
            <Toggle icon={Columns3} {...opener("Columns")}>
              Columns
            </Toggle>
            <Toggle icon={Sigma} expanded={hasTotals} run={toggleTotals}>
              Totals
            </Toggle>
          </div>
          <div class="row">
            {!isFollowed && (
              <>
                <Button look="small" icon={Pencil} needs="write" run={() => changeMatching(selection, fields)}>
                  Change all
                </Button>
                <Button look="small danger" icon={Trash2} needs="write" run={() => deleteMatching(selection)}>
                  Delete all
                </Button>
              </>
            )}
            <Button
              look="small"
              icon={Download}
              run={() => exportRecords(collection, matching, sort || (order === "desc" ? "-@id" : ""), columns)}
            >
              Export
            </Button>
          </div>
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
