// The replica's part of the status.

export interface Replica {
  url: string;
  state: "ok" | "starting" | "copying" | "failing" | "behind" | "conflict";
  lag_seconds: number;
  /** Every moment since can be restored. */
  first_at: string | null;
  history_lost: boolean;
  /** The newest moment that can be restored. */
  last_at: string | null;
  last_error: string | null;
  encrypted: boolean;
  uploaded_bytes: number;
  snapshot: { last_at: string | null; percent: number | null };
  drill: {
    every: string | null;
    running: boolean;
    percent: number | null;
    last_at: string | null;
    ok: boolean | null;
    last_error: string | null;
    moment: string | null;
    records: number | null;
    next_at: string | null;
  };
}
