// The small parts that pages are made of.

import { now, query } from "./api.js";
import { h, svg } from "./dom.js";
import { brief, date, moment, number, relative } from "./format.js";
import { icon } from "./icons.js";

export const STATES = [
  "new", "parked", "scheduled", "waiting", "ready", "active", "retrying", "held",
  "completed", "failed", "cancelled", "duplicate",
];

export const to = (page, parameters = {}) => `#/${page}${query(parameters)}`;
export const none = () => h("span.faint", {}, "–");
export const badge = (state) => h("span.badge", { "data-state": state }, state);
export const jobLink = (id) => h("a.id", { href: to("job", { id }) }, `#${id}`);
/** A long name is cut so that it can be told from the others that are shown with it. `context` goes to `brief`. */
export const objectLink = (name, ...context) => h("a.object", { href: to("object", { name }), title: name }, brief(name, ...context));
export const groupLink = (name, ...context) => h("a.object", { href: to("group", { name }), title: name }, brief(name, ...context));
export const wholeObjectLink = (name) => h("a.object", { href: to("object", { name }) }, name);
export const plainName = (name, others) => h("span.object", { title: name }, brief(name, others));
export const typeLink = (type) => (type ? h("a.type", { href: to("jobs", { type }) }, type) : h("span.faint", {}, "no type"));
export const tenantName = (name, others) => (name === null ? h("span.faint", {}, "no name") : plainName(name, others));
export const time = (at) => (at ? h("time", { title: moment(at) }, relative(at - now())) : none());
export const dated = (at) => (at ? h("time.dated", { title: moment(at) }, date(at), h("span.faint", {}, relative(at - now()))) : none());
export const command = (text) => h("code.command", {}, text);

/** The jobs in these states, over these entries of the status. A plus marks a capped count. */
export function tally(types, states) {
  const count = types.reduce((sum, type) => sum + states.reduce((n, state) => n + (type.counts[state] ?? 0), 0), 0);
  const capped = types.some((type) => type.capped.some((state) => states.includes(state)));
  return { count, text: number(count) + (capped ? "+" : "") };
}

export function heading(title, subtitle, ...controls) {
  return h("header.heading", {},
    h("div", {}, h("h1", {}, title), subtitle && h("p", {}, subtitle)),
    h("div.controls", {}, controls));
}

/** A user's text as a heading. */
export const titleOf = (text) => h("bdi", { class: text.length > 60 && "long" }, text);

export function card(title, body, aside) {
  return h("section.card", { "data-key": title }, title && h("header", {}, h("h2", {}, title), aside), body);
}

export function empty(picture, title, ...advice) {
  return h("div.empty", {}, icon(picture), h("h3", {}, title), advice.map((line) => h("p", {}, line)));
}

export function notice(tone, text, ...rest) {
  return h("div.notice", { "data-tone": tone }, icon("warning"), h("p", {}, text), rest);
}

/**
 * Each column is [title, cell of a row, classes]. The class `wide` hides it on a phone.
 * `notesOf` gives a row's long texts, which go below it across the whole width.
 */
export function table(columns, rows, keyOf, notesOf = () => []) {
  function draw(row) {
    const notes = notesOf(row).filter(Boolean);
    return [
      h("tr", { "data-key": keyOf(row) }, columns.map(([, cell, classes]) => h("td", { class: classes }, cell(row)))),
      notes.length > 0 && h("tr.notes", { "data-key": `notes ${keyOf(row)}` }, h("td", { colspan: columns.length }, notes)),
    ];
  }
  return h("div.scroll", {}, h("table", {},
    h("thead", {}, h("tr", {}, columns.map(([title, , classes]) => h("th", { scope: "col", class: classes }, title)))),
    h("tbody", {}, rows.map(draw))));
}

export const errorLine = (text) => text && h("div.line.error", { title: text }, text);

export function field(name, value, label, placeholder = label) {
  return h("input", { name, value: value ?? "", placeholder, "aria-label": label, autocapitalize: "off", spellcheck: "false" });
}

/** What a form's fields hold. Spaces around what was typed are dropped, and those of a link's name are not. */
export function typed(form) {
  const fields = [...form.elements].filter((one) => one.name);
  return Object.fromEntries(fields.map((one) => [one.name, one.value === one.defaultValue ? one.value : one.value.trim()]));
}

export function meter(value, most, state) {
  const width = most ? Math.max(value ? 2 : 0, (100 * value) / most) : 0;
  return svg("svg.meter", { "data-state": state, "aria-hidden": "true" }, svg("rect", { width: `${width}%`, height: "100%", rx: 3 }));
}

export function pager(page, parameters, cursor, next) {
  if (!parameters[cursor] && !next) return null;
  return h("nav.pager", { "aria-label": "Pages" },
    parameters[cursor] && h("a.button", { href: to(page, { ...parameters, [cursor]: null }) }, "First page"),
    next && h("a.button", { href: to(page, { ...parameters, [cursor]: next }) }, "Next page"));
}
