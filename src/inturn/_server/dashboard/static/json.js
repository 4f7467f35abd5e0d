// JSON text as people read it. It is never parsed, which would round its large numbers.

import { h } from "./dom.js";

const STRING = /("[^"\\]*(?:\\.[^"\\]*)*"?)/; // A preview may end within a string.
const ESCAPE = /\\ud[89ab]\w\w\\ud[c-f]\w\w|\\u[\da-f]{4}|\\./gi;
const PLAIN = /^[\s -[\]-~]*$/;

/** An escape becomes its letter, unless JSON cannot do without it. */
function unescaped(escape) {
  try {
    return JSON.stringify(JSON.parse(`"${escape}"`)).slice(1, -1);
  } catch {
    return escape;
  }
}

/** Each string is isolated, so that one in Hebrew or Arabic cannot reorder the text around it. */
export function json(text) {
  const parts = [""];
  for (const part of text.split(STRING)) {
    if (PLAIN.test(part)) parts[parts.length - 1] += part;
    else parts.push(h("bdi", { dir: "ltr" }, part.replace(ESCAPE, unescaped)), "");
  }
  return parts.filter(Boolean);
}
