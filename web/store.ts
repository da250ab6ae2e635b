import { useEffect, useState } from "preact/hooks";

/** A value that outlives any one view. Components that read it with `useStore` are drawn again when it is set. */
export class Store<T> {
  #value: T;
  #listeners = new Set<() => void>();

  constructor(value: T) {
    this.#value = value;
  }

  get value(): T {
    return this.#value;
  }

  set(value: T): void {
    if (Object.is(value, this.#value)) return;
    this.#value = value;
    for (const listener of this.#listeners) listener();
  }

  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, remember] = useState(store.value);
  useEffect(() => {
    const update = () => remember(() => store.value);
    // It may have been set between drawing and subscribing.
    update();
    return store.subscribe(update);
  }, [store]);
  return store.value;
}

/** A tab that nobody looks at asks the server for nothing. */
export const visible = new Store(!document.hidden);
document.addEventListener("visibilitychange", () => visible.set(!document.hidden));
