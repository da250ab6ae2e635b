// The API token. It is kept for this tab only, unless the user asks for more. Signing out ends it in every tab.
import { Store } from "../store";

// Behind a proxy, several boxes share one origin and so one storage.
const box = location.pathname === "/" ? "" : location.pathname;
const tokenKey = `outboxd-token${box}`;
/** Changes at each signing out. A tab notes it as it signs in, so one that was closed or asleep finds out too. */
const roundKey = `outboxd-round${box}`;

function storedToken(): string | null {
  if (sessionStorage.getItem(roundKey) !== localStorage.getItem(roundKey)) forgetInThisTab();
  return sessionStorage.getItem(tokenKey) ?? localStorage.getItem(tokenKey);
}

function forgetInThisTab(): void {
  sessionStorage.removeItem(tokenKey);
  sessionStorage.removeItem(roundKey);
}

export const token = new Store(storedToken());

/** The server has answered 401, so the page must ask for a token. */
export const locked = new Store(false);

/** Why the last session ended, if that was not this tab's wish. */
export const ending = new Store("");

const scopes = ["read", "write", "admin"] as const;
export type Scope = (typeof scopes)[number];

/** As the server last said. Without tokens, anyone may do anything. */
export const scope = new Store<Scope>("read");

export const can = (needed: Scope) => scopes.indexOf(scope.value) >= scopes.indexOf(needed);

export function signIn(value: string, remember: boolean): void {
  forgetInThisTab();
  localStorage.removeItem(tokenKey);
  (remember ? localStorage : sessionStorage).setItem(tokenKey, value);
  const round = localStorage.getItem(roundKey);
  if (round) sessionStorage.setItem(roundKey, round);
  token.set(value);
  locked.set(false);
}

/** Forgets this tab's token, and asks for another. */
export function endSession(reason: string): void {
  if (locked.value) return;
  forgetInThisTab();
  if (localStorage.getItem(tokenKey) === token.value) localStorage.removeItem(tokenKey);
  ending.set(token.value ? reason : "");
  token.set(null);
  scope.set("read");
  locked.set(true);
}

export function signOut(): void {
  localStorage.removeItem(tokenKey);
  localStorage.setItem(roundKey, String(Math.random()));
  endSession("");
}

for (const change of ["storage", "pageshow", "focus"]) {
  addEventListener(change, () => {
    if (token.value && storedToken() !== token.value) endSession("You signed out in another tab.");
  });
}
