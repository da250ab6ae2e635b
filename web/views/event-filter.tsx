import type { Query } from "../address";
import { Filter } from "../ui/field";

interface Props {
  type: string;
  subject: string;
  /** Only for scheduled events. */
  scheduledKey?: string;
  besides?: Query;
}

export function EventFilterForm({ type, subject, scheduledKey, besides }: Props) {
  return (
    <Filter
      button="Filter"
      besides={besides}
      inputs={[
        ...(scheduledKey === undefined ? [] : [{ name: "key", label: "Key", value: scheduledKey, exact: true }]),
        { name: "type", label: "Type, such as orders.*", value: type },
        { name: "subject", label: "Subject, such as orders/1001", value: subject, exact: true },
      ]}
    />
  );
}
