import { useLayoutEffect } from "preact/hooks";
import { objection } from "../address";
import { ask } from "./dialog";

addEventListener("beforeunload", (event) => objection.value && event.preventDefault());

/** While there is a `loss`, leaving the view asks first. */
export function useLeavingQuestion(title: string, loss: string | false): void {
  useLayoutEffect(() => {
    if (!loss) return;
    objection.set((leave) =>
      ask({
        title,
        body: <p>{loss}</p>,
        dismissal: "Stay",
        action: { label: "Leave", danger: true, onlyLooks: true, run: async () => void leave() },
      }),
    );
    return () => objection.set(null);
  }, [loss]);
}
