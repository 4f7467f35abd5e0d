// Requests to the server. Paths are relative, so the dashboard works under any prefix.

import { setting } from "./storage.js";

const PATIENCE_MS = 30_000;

export const token = setting("sessionStorage", "token");
export const session = { name: null, mayOperate: false, clockOffset: 0, admin: null };

export class Problem extends Error {
  /** `wants` is "token", or "login" if the application redirects to a page of its own. */
  constructor(status, detail, wants = null) {
    super(detail);
    Object.assign(this, { status, wants });
  }
}

export function query(parameters) {
  const text = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return text && `?${text}`;
}

async function request(path, options) {
  const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : {};
  const response = await fetch(path, { ...options, headers, redirect: "manual", signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => {
    throw new Problem(0, "The server does not answer.");
  });
  if (response.type === "opaqueredirect") throw new Problem(401, "You are not signed in to the application.", "login");
  session.admin ??= response.headers.get("Inturn-Admin"); // Django's admin gives the path of its index.
  const body = await response.json().catch(() => null);
  if (response.ok && body !== null) return Object.assign(body, { readAt: Date.now() - 1000 * Number(response.headers.get("Age")) });
  const detail = body?.detail ?? `The server's answer (${response.status}) is not inturn's. You may have to sign in again.`;
  throw new Problem(response.status, detail, response.headers.get("WWW-Authenticate") === 'Bearer realm="inturn"' ? "token" : null);
}

/** When the database was read for the oldest part of a page's data, which is an answer or holds some. */
export const readAt = (data) => Math.min(Date.now(), ...[data, ...Object.values(data)].map((part) => part?.readAt ?? Infinity));

export const get = (path, parameters = {}) => request(path + query(parameters));
export const post = (path, body) => request(path, { method: "POST", body: JSON.stringify(body) });

export async function openSession() {
  const found = await get("ui/data/session");
  Object.assign(session, { name: found.name, mayOperate: found.may_operate, clockOffset: found.now - Date.now() });
}

/** The time on the database's clock. */
export const now = () => Date.now() + session.clockOffset;
