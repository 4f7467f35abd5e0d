// JSON text as people read it. It is never parsed, which would round its large numbers.

import { h } from "./dom.js";

const STRING = /("[^"\\]*(?:\\.[^"\\]*)*"?)/; // A preview may end within a string.
const ESCAPE = /\\ud[89ab]\w\w\\ud[c-f]\w\w|\\u[\da-f]{4}|\\./gi;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufefc]/;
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
function isolated(text, change = (part) => part) {
  const parts = [""];
  for (const part of text.split(STRING)) {
    if (PLAIN.test(part)) parts[parts.length - 1] += part;
    else parts.push(h("bdi", { dir: "ltr" }, change(part)), "");
  }
  return parts.filter(Boolean);
}

export const json = (text) => isolated(text, (part) => part.replace(ESCAPE, unescaped));

/** One line of a payload, with `search` marked, unless that would split a text that runs from right to left. */
export function preview(text, search) {
  if (["", "null", "{}"].includes(text)) return null;
  const pieces = search && !RIGHT_TO_LEFT.test(text) ? text.split(search) : [text];
  return h("div.line.preview", {}, pieces.map((piece, index) => [index > 0 && h("mark", {}, search), isolated(piece)]));
}
