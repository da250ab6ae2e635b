import { Plus } from "lucide-preact";
import { link } from "../../address";
import type { Status } from "../../api/shapes";
import { LinkButton } from "../../ui/button";
import { Card, View } from "../../ui/layout";
import { DamageCard } from "../damage";
import { LaneTable } from "../destinations/list";
import { ReplicaCard } from "../replica";
import { AddSourceButton, SourceTable } from "../sources/list";
import { Charts } from "./charts";
import { FirstSteps } from "./first-steps";
import { Health } from "./health";
import { BackupCard, DiskCard } from "./storage";

export function Overview({ status, reachable }: { status: Status; reachable: boolean }) {
  return (
    <View title="Overview">
      {reachable && <Health status={status} />}
      <FirstSteps status={status} />
      <Charts status={status} />
      <Card
        title="Destinations"
        actions={
          <LinkButton look="small" needs="admin" icon={Plus} href={link(["add-destination"])}>
            Add destination
          </LinkButton>
        }
      >
        <LaneTable lanes={status.destinations} />
      </Card>
      {status.sources.length > 0 && (
        <Card title="Sources" actions={<AddSourceButton look="small" />}>
          <SourceTable rows={status.sources} />
        </Card>
      )}
      <div class="columns">
        <DiskCard disk={status.disk} />
        <BackupCard status={status} />
        <ReplicaCard replica={status.replica} />
        <DamageCard status={status} />
      </div>
    </View>
  );
}
