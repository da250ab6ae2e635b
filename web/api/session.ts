// The API token. It is kept for this tab only, unless the user asks for more.
import { Store } from "../store";

const key = "outboxd-token";

export const token = new Store(sessionStorage.getItem(key) ?? localStorage.getItem(key));

/** The server has answered 401, so the page must ask for a token. */
export const locked = new Store(false);

export function signIn(value: string, remember: boolean): void {
  signOut();
  (remember ? localStorage : sessionStorage).setItem(key, value);
  token.set(value);
  locked.set(false);
}

export function signOut(): void {
  sessionStorage.removeItem(key);
  localStorage.removeItem(key);
  token.set(null);
  locked.set(true);
}
