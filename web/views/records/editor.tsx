import { go, link } from "../../address";
import { api, Problem, send } from "../../api/client";
import { compacted, indented, type JsonText } from "../../api/json";
import { replacing } from "../../api/pinned";
import { useResource } from "../../api/resource";
import { inLine } from "../../ui/exact";
import { Loaded, toast } from "../../ui/feedback";
import { Field } from "../../ui/field";
import { Form } from "../../ui/form";
import { View } from "../../ui/layout";
import { checkedJson, checkedName } from "../../ui/settings";
import type { RecordKey } from "./record";
import { trailTo, useCollections } from "./records";

interface Receipt extends RecordKey {
  changed: boolean;
}

function DataField({ initial, error }: { initial: JsonText; error?: string }) {
  const help = "A JSON object. Key order and every digit are kept.";
  return <Field name="data" label="Data" control="lines" rows={16} wide initial={initial} help={help} error={error} />;
}

async function write(method: string, parts: string[], values: FormData, headers: object): Promise<void> {
  const data = compacted(checkedJson(String(values.get("data")), "data"));
  const receipt = await send<Receipt>(method, api(["records", ...parts]), data, headers).catch((problem: Problem) => {
    // A schema or a unique rule names a field of the record, which is none of the form's.
    if (problem.field) problem.field = "data";
    throw problem;
  });
  go(["records", receipt.collection, receipt.id]);
  toast(receipt.changed ? `Saved ${inLine(receipt.id)}.` : "Nothing was changed.");
}

export function CollectionField({ initial, error }: { initial: string; error?: string }) {
  const suggestions = useCollections().value?.items.map(({ name }) => name) ?? [];
  const help = "One that exists, or a new name.";
  return <Field name="collection" label="Collection" {...{ initial, suggestions, help, error }} />;
}

/** With `replace` it may write over a record, as one must for a record that is damaged. */
export function AddRecord({ collection, id, replace }: RecordKey & { replace: boolean }) {
  async function save(values: FormData, once: object) {
    const [name, wanted] = [checkedName(String(values.get("collection")), "collection"), String(values.get("id"))];
    if (!wanted) return write("POST", [name], values, once);
    // In an address, either would name another route.
    if (wanted === "." || wanted === "..") throw new Problem("An id can't be . or ..", { field: "id" });
    const condition = replace && name === collection && wanted === id ? {} : replacing();
    await write("PUT", [name, wanted], values, { ...once, ...condition }).catch((error) => {
      throw error.status === 412 ? new Problem(`${name} already has a record with this id.`, { field: "id" }) : error;
    });
  }

  return (
    <View title="New record" trail={trailTo(collection)}>
      <Form
        names={["collection", "id", "data"]}
        save={save}
        saveLabel="Add record"
        back={link(["records", collection])}
      >
        {(errorOf) => (
          <div class="card fields">
            <CollectionField initial={collection} error={errorOf("collection")} />
            <Field name="id" label="Id" initial={id} help="Leave it empty to get a new one." error={errorOf("id")} />
            <DataField initial={"{\n  \n}"} error={errorOf("data")} />
          </div>
        )}
      </Form>
    </View>
  );
}

export function EditRecord({ collection, id }: RecordKey) {
  const stored = useResource(api(["records", collection, id]), { parse: indented, once: true });
  const back = link(["records", collection, id]);
  const save = (values: FormData, once: object) =>
    write("PUT", [collection, id], values, { ...once, ...replacing(stored.version) });
  return (
    <View title={"Edit the record"} trail={[...trailTo(collection), [id, back]]}>
      <Loaded from={stored}>
        {(text) => (
          <Form names={["data"]} save={save} saveLabel="Save changes" back={back} edits="The record">
            {(errorOf) => (
              <div class="card fields">
                <DataField initial={text} error={errorOf("data")} />
              </div>
            )}
          </Form>
        )}
      </Loaded>
    </View>
  );
}
