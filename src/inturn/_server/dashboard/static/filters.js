// The form that selects jobs, which the list of jobs and the page of errors share.

import { h } from "./dom.js";
import { field, to, typed } from "./parts.js";

const LABELS = {
  type: "Type", state: "State", object: "Object", group: "Group", tenant: "Tenant", search: "Text in the payload",
  error: "Text in the error", error_kind: "Error like", since: "Changed since", until: "Changed until",
};
const MORE = { group: "Name", tenant: "Name", error: "503", since: "2h, or 14:30 UTC", until: "2026-12-30" };

/** Those of a page's parameters that select jobs. */
export const selectionOf = (parameters) => Object.fromEntries(Object.entries(parameters).filter(([name, value]) => value && Object.hasOwn(LABELS, name)));

/** A filter that the server refuses is shown below the form, where it can be put right. */
export function refusal(problem) {
  if (problem.status !== 400) throw problem;
  return { refused: problem.message };
}

/** A kind of error has only a code, so it is shown by an `example`. */
export function criteria(selection, example) {
  return h("span.inline", {}, Object.entries(selection).map(([name, value]) =>
    h("span", {}, `${LABELS[name]} `, h("span.object", {}, name === "error_kind" ? example : value))));
}

export function filters(page, types, selection) {
  const { type = "", state, error_kind: kind } = selection;
  const names = [...new Set([type, ...types.map((entry) => entry.type)])].filter(Boolean).sort();
  function onsubmit(event) {
    event.preventDefault();
    location.hash = to(page, { ...typed(event.currentTarget), state, error_kind: kind });
  }
  const used = Object.keys(MORE).filter((name) => selection[name]).length;
  return h("form.filters", { "data-key": "filters", onsubmit },
    h("div.controls", {},
      h("select", { name: "type", value: type, "aria-label": "Job type", onchange: (event) => event.target.form.requestSubmit() },
        h("option", { value: "" }, "All types"),
        names.map((name) => h("option", { "data-key": name, value: name, selected: name === type }, name))),
      field("object", selection.object, LABELS.object),
      field("search", selection.search, LABELS.search),
      h("button", {}, "Filter"),
      kind && h("a.button", { href: to(page, { ...selection, error_kind: null }), title: "Show every kind" }, "One kind of error ✕")),
    h("details", { open: used > 0 },
      h("summary", {}, "More filters", used > 0 && ` (${used} in use)`),
      h("div.fields", {}, Object.entries(MORE).map(([name, example]) =>
        h("label", {}, LABELS[name], field(name, selection[name], LABELS[name], example))))));
}
