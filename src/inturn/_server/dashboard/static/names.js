// What a text is the id or the name of, and the names that are nearly it.

import { get } from "./api.js";
import { h } from "./dom.js";
import { capital } from "./format.js";
import { card, groupLink, objectLink, table, typeLink } from "./parts.js";
import { scan } from "./scan.js";

const LINKS = { object: objectLink, group: groupLink, type: typeLink };

export const readNames = (memory, text) => scan(memory, "names", async () => ({ ...(await get("ui/data/names", { text })), text }));

export function nearNames({ near, text }) {
  const names = [text, ...near.map((one) => one.name)];
  const columns = [["Name", ({ kind, name }) => LINKS[kind](name, names, text)], ["Kind", ({ kind }) => h("span.faint", {}, capital(kind)), "number"]];
  return near.length > 0 && card("Similar names", table(columns, near, ({ kind, name }) => `${kind} ${name}`));
}
