// Numbers, times and names as people read them.

const UNITS = [[86_400_000, "d"], [3_600_000, "h"], [60_000, "min"]];
// These characters cannot be seen, or change the direction of the text around them.
const CONTROLS = /[\0-\x08\v\f\x0e-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff]/g;
const WHOLE_NAME = 80;
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const number = (value) => value.toLocaleString("en");
export const compact = (value) => short.format(value);
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capital = (word) => word[0].toUpperCase() + word.slice(1);

export const visible = (text) => text.replace(CONTROLS, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** Shortens a long name to its two ends, the places at which it parts from the other names, and a text that was `sought`. */
export function brief(name, others = [], sought = "") {
  if (name.length <= WHOLE_NAME) return name;
  const letters = [...name];
  const kept = letters.map((_, index) => index < 32 || index >= letters.length - 16);
  for (const other of others) {
    const theirs = [...other];
    const fork = letters.findIndex((letter, index) => letter !== theirs[index]);
    if (fork >= 0) kept.fill(true, Math.max(0, fork - 10), fork + 12);
  }
  const at = name.toLowerCase().indexOf(sought.toLowerCase());
  if (at >= 0) kept.fill(true, [...name.slice(0, at)].length, [...name.slice(0, at + sought.length)].length);
  return letters.map((letter, index) => (kept[index] ? letter : kept[index - 1] ? "…" : "")).join("");
}

export function span(ms) {
  for (const [size, unit] of UNITS) {
    if (ms >= 2 * size) return `${number(Math.round(ms / size))} ${unit}`;
  }
  if (ms < 1000) return `${Math.round(Math.max(0, ms))} ms`;
  return `${ms < 10_000 ? Number((ms / 1000).toFixed(1)) : Math.round(ms / 1000)} s`;
}

export function relative(ms) {
  if (Math.abs(ms) < 1500) return "just now";
  const text = span(Math.round(Math.abs(ms) / 1000) * 1000);
  return ms < 0 ? `${text} ago` : `in ${text}`;
}

export const moment = (at) => new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });

export const date = (at) => new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });

export const day = (at) => new Date(at).toLocaleDateString(undefined, { dateStyle: "full" });

export function clock(at, withSeconds) {
  return new Date(at).toLocaleTimeString(undefined, { timeStyle: withSeconds ? "medium" : "short", hourCycle: "h23" });
}
