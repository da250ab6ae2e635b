// Which view each address shows.
import { Compass, Lock } from "lucide-preact";
import { Fragment } from "preact";
import { address } from "./address";
import { can, endSession, type Scope } from "./api/session";
import type { Status } from "./api/shapes";
import { useStore } from "./store";
import { Button } from "./ui/button";
import { Card, Empty, View } from "./ui/layout";
import { DamageReport } from "./views/damage";
import { DeadLetterCauses, DeadLetterList } from "./views/dead-letters/lists";
import { DestinationDetail } from "./views/destinations/detail";
import { AddDestination, EditDestination } from "./views/destinations/form";
import { Destinations } from "./views/destinations/list";
import { EventDetail } from "./views/event";
import { Events } from "./views/events";
import { Fleet } from "./views/fleet";
import { ImportFile } from "./views/import/import";
import { Overview } from "./views/overview/overview";
import { CollectionSettings } from "./views/records/collection";
import { AddRecord, EditRecord } from "./views/records/editor";
import { RecordDetail } from "./views/records/record";
import { Records } from "./views/records/records";
import { ReplicaReport } from "./views/replica";
import { ScheduledEvents } from "./views/scheduled/list";
import { Report } from "./views/scheduled/report";
import { SourceDetail } from "./views/sources/detail";
import { AddSource, EditSource } from "./views/sources/form";
import { Sources } from "./views/sources/list";

/** Such a view could do nothing with a lesser token. */
function scopeFor([section = "", , detail, verb]: string[]): Scope {
  if (["add-destination", "add-source", "dead-letters"].includes(section)) return "admin";
  if (["destinations", "sources"].includes(section) && detail === "edit") return "admin";
  return ["add-record", "import", "report"].includes(section) || verb === "edit" ? "write" : "read";
}

function NotAllowed({ needed }: { needed: Scope }) {
  return (
    <View title="Not allowed" actions={<Button run={() => endSession("")}>Use another token</Button>}>
      <Card>
        <Empty icon={Lock} title={`This needs a token with the scope ${needed}`} />
      </Card>
    </View>
  );
}

export function CurrentView({ status, reachable }: { status: Status; reachable: boolean }) {
  const { path, parts, query } = useStore(address);
  const [section, name, detail, verb] = parts;
  const parameter = (key: string) => query.get(key) ?? "";
  const filter = { type: parameter("type"), subject: parameter("subject") };

  function view() {
    const needed = scopeFor(parts);
    if (!can(needed)) return <NotAllowed needed={needed} />;
    switch (section) {
      case undefined:
        return <Overview status={status} reachable={reachable} />;
      case "add-destination":
        return <AddDestination status={status} />;
      case "destinations":
        if (!name) return <Destinations status={status} />;
        return detail === "edit" ? <EditDestination name={name} /> : <DestinationDetail name={name} status={status} />;
      case "add-source":
        return <AddSource status={status} />;
      case "sources":
        if (!name) return <Sources status={status} />;
        return detail === "edit" ? <EditSource name={name} /> : <SourceDetail name={name} status={status} />;
      case "dead-letters":
        return name ? <DeadLetterList destination={name} cause={parameter("cause")} /> : <DeadLetterCauses />;
      case "events":
        if (name) return <EventDetail id={name} />;
        return (
          <Events
            {...filter}
            before={parameter("before")}
            paused={query.has("paused")}
            status={status}
            reachable={reachable}
          />
        );
      case "scheduled":
        return <ScheduledEvents {...filter} scheduledKey={parameter("key")} />;
      case "report":
        return <Report scheduledKey={name} />;
      case "records":
        if (!name || !detail) return <Records collection={name} query={query} />;
        return verb === "edit" ? (
          <EditRecord collection={name} id={detail} />
        ) : (
          <RecordDetail collection={name} id={detail} status={status} />
        );
      case "add-record":
        return <AddRecord collection={parameter("collection")} id={parameter("id")} replace={query.has("replace")} />;
      case "import":
        return <ImportFile collection={parameter("collection")} />;
      case "collections":
        return name ? <CollectionSettings name={name} /> : <Records query={query} />;
      case "fleet":
        return <Fleet name={parameter("name")} />;
      case "replica":
        return <ReplicaReport replica={status.replica} />;
      case "damage":
        return <DamageReport status={status} />;
      default:
        return (
          <View title="Not found">
            <Card>
              <Empty icon={Compass} title="There is nothing at this address" />
            </Card>
          </View>
        );
    }
  }

  return <Fragment key={path}>{view()}</Fragment>;
}
