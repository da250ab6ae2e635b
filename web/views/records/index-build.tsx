import { api } from "../../api/client";
import { useResource } from "../../api/resource";
import { Card } from "../../ui/layout";
import { Progress } from "../../ui/progress";
import { number } from "../../words";

interface Standing {
  building: { done: number; total: number } | null;
}

export function IndexBuild({ collection }: { collection: string }) {
  const building = useResource<Standing>(api(["collections", collection])).value?.building;
  if (!building) return null;
  const detail = `${number(building.done)} of ${number(building.total)}. Until it is ready, queries do without it.`;
  return (
    <Card>
      <Progress label="Building an index" detail={detail} {...building} />
    </Card>
  );
}
