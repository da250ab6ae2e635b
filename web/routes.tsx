// Which view each address shows.
import { Compass } from "lucide-preact";
import { Fragment } from "preact";
import { address } from "./address";
import type { Status } from "./api/shapes";
import { useStore } from "./store";
import { Card, Empty, View } from "./ui/layout";
import { DeadLetterCauses, DeadLetterList } from "./views/dead-letters";
import { DestinationDetail } from "./views/destinations/detail";
import { AddDestination, EditDestination } from "./views/destinations/form";
import { Destinations } from "./views/destinations/list";
import { EventDetail } from "./views/event";
import { Events } from "./views/events";
import { Overview } from "./views/overview/overview";
import { RecordDetail, Records } from "./views/records";

export function CurrentView({ status, reachable }: { status: Status; reachable: boolean }) {
  const { path, parts, query } = useStore(address);
  const [section, name, detail] = parts;
  const parameter = (key: string) => query.get(key) ?? "";

  function view() {
    switch (section) {
      case undefined:
        return <Overview status={status} reachable={reachable} />;
      case "add-destination":
        return <AddDestination status={status} />;
      case "destinations":
        if (!name) return <Destinations status={status} />;
        return detail === "edit" ? <EditDestination name={name} /> : <DestinationDetail name={name} status={status} />;
      case "dead-letters":
        return name ? <DeadLetterList destination={name} cause={parameter("cause")} /> : <DeadLetterCauses />;
      case "events":
        if (name) return <EventDetail id={name} />;
        return <Events type={parameter("type")} subject={parameter("subject")} paused={query.has("paused")} />;
      case "records":
        if (name && detail) return <RecordDetail collection={name} id={detail} />;
        return <Records collection={name} words={parameter("q")} prefix={parameter("prefix")} />;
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
