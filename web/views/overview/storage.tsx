import { Download } from "lucide-preact";
import { api, changes, request } from "../../api/client";
import type { Disk, Status } from "../../api/shapes";
import { Button } from "../../ui/button";
import { Card, Facts } from "../../ui/layout";
import { Time } from "../../ui/marks";
import { size } from "../../words";

export function DiskCard({ disk }: { disk: Disk }) {
  return (
    <Card title="Disk" actions={<span class="muted">Writes stop at {size(disk.floor_bytes)} free</span>}>
      <Facts
        look="figures"
        facts={[
          ["Headroom", size(Math.max(disk.free_bytes - disk.floor_bytes, 0))],
          ["Database", size(disk.database_bytes)],
          ["Queue", size(disk.queue_bytes)],
          ["Search", size(disk.search_bytes)],
        ]}
      />
    </Card>
  );
}

/** Fetched, not linked: a link can't carry the token. */
async function downloadBackup(box: string): Promise<string> {
  const file = await (await request(api(["backup"]))).blob();
  const anchor = document.createElement("a");
  anchor.href = URL.createObjectURL(file);
  anchor.download = `outboxd-${box}-${new Date().toISOString().replace(/[-:]|\.\d+/g, "")}.db`;
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
  changes.set(changes.value + 1);
  return `Downloaded a backup of ${size(file.size)}.`;
}

export function BackupCard({ status }: { status: Status }) {
  const { last_at, last_error } = status.backup;
  return (
    <Card
      title="Backup"
      actions={
        <Button look="small" icon={Download} run={() => downloadBackup(status.name)}>
          Download a backup
        </Button>
      }
    >
      <Facts look="figures" facts={[["Last backup", last_at ? <Time at={last_at} /> : "None yet"]]} />
      {last_error && <p class="card-body error">{last_error}</p>}
    </Card>
  );
}
