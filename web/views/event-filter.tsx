import { Filter } from "../ui/field";

export function EventFilterForm({ type, subject }: { type: string; subject: string }) {
  return (
    <Filter
      button="Filter"
      inputs={[
        { name: "type", label: "Type, such as orders.*", value: type },
        { name: "subject", label: "Subject, such as orders/1001", value: subject, exact: true },
      ]}
    />
  );
}
