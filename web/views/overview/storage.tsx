import { Download } from "lucide-preact";
import { api, loadAfresh, request } from "../../api/client";
import type { Disk, Status } from "../../api/shapes";
import { Button } from "../../ui/button";
import { download } from "../../ui/download";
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

async function downloadBackup(box: string): Promise<string> {
  const file = await (await request(api(["backup"]))).blob();
  download(file, `outboxd-${box}-${new Date().toISOString().replace(/[-:]|\.\d+/g, "")}.db`);
  loadAfresh();
  return `Downloaded a backup of ${size(file.size)}.`;
}

export function BackupCard({ status }: { status: Status }) {
  const { last_at, last_error, downloaded_at } = status.backup;
  const facts = {
    "Last scheduled": last_at && <Time at={last_at} />,
    "Last downloaded": downloaded_at && <Time at={downloaded_at} />,
    // `outboxd backup` reads the folder itself, and the server never learns of it.
    "Scheduled or downloaded": last_at || downloaded_at ? null : "None yet",
  };
  return (
    <Card
      title="Backup"
      actions={
        <Button look="small" needs="admin" icon={Download} run={() => downloadBackup(status.name)}>
          Download a backup
        </Button>
      }
    >
      <Facts look="figures" facts={Object.entries(facts)} />
      {last_error && <p class="card-body error">{last_error}</p>}
    </Card>
  );
}
