import { get } from "./api.js";
import { bulkButton } from "./bulk.js";
import { h } from "./dom.js";
import { filters, refusal, selectionOf } from "./filters.js";
import { counted, number } from "./format.js";
import { card, dated, empty, heading, jobLink, notice, to } from "./parts.js";
import { addCounts, howFar, scan } from "./scan.js";

const [KINDS_READ, KINDS_SHOWN] = [1000, 50];
const WITHIN_MS = 500;

export const title = () => "Errors";

function together(one, other) {
  const [count, states] = [one.count + other.count, addCounts(one.states, other.states)];
  return { ...one, count, states, first_at: Math.min(one.first_at, other.first_at), last_at: Math.max(one.last_at, other.last_at) };
}

/** Each answer counts only the jobs that the one before it did not reach. */
async function readMore(selection, soFar) {
  const page = await get("v1/errors", { ...selection, limit: KINDS_READ, within_ms: WITHIN_MS, after: soFar?.next });
  const kinds = new Map(soFar?.errors.map((error) => [error.kind, error]));
  for (const error of page.errors) kinds.set(error.kind, kinds.has(error.kind) ? together(kinds.get(error.kind), error) : error);
  const errors = [...kinds.values()].sort((one, other) => other.count - one.count);
  return { ...page, errors, others: page.others + (soFar?.others ?? 0), goesOn: page.next !== null };
}

export async function load(parameters, memory) {
  const errors = scan(memory, "errors", (soFar) => readMore(selectionOf(parameters), soFar));
  const [status, page] = await Promise.all([get("ui/data/status"), errors.catch(refusal)]);
  return { status, page };
}

function kind(error, selection, isWhole) {
  const ofKind = { ...selection, error_kind: error.kind };
  const fact = (name, value) => h("div", {}, h("dt", {}, name), h("dd", {}, value));
  return h("li", { "data-key": error.kind },
    h("strong.amount", {}, number(error.count), !isWhole && "+"),
    h("div.stack", {},
      h("p.pattern", {}, error.exception && h("b", {}, error.exception, error.message && ": "), h("bdi", {}, error.message)),
      h("div.inline", {}, Object.entries(error.states).map(([state, count]) =>
        h("a.badge", { href: to("jobs", { ...ofKind, state }), "data-state": state }, `${number(count)} ${state}`))),
      h("dl", {},
        fact("First", dated(error.first_at)),
        fact("Last", dated(error.last_at)),
        fact(["Example ", jobLink(error.example)], h("div.line.error", { title: error.example_error }, error.example_error)))),
    h("div.controls", {}, h("a.button", { href: to("jobs", ofKind) }, "List"), bulkButton("retry", ofKind, { label: "Retry", example: error.example_error })));
}

function results(page, selection) {
  const others = page.errors.slice(KINDS_SHOWN).reduce((sum, error) => sum + error.count, page.others);
  return card(null, [
    howFar(page),
    h("ol.errors", {}, page.errors.slice(0, KINDS_SHOWN).map((error) => kind(error, selection, !page.goesOn))),
    others > 0 && h("p.padded.faint", {}, `Rarer errors are left out, of ${counted(others, "job")}. A filter brings them into view.`),
    page.errors.length === 0 && !page.goesOn && empty("errors", "No errors", "No job that is retrying, held or failed matches."),
  ]);
}

export function view({ status, page }, parameters) {
  const selection = selectionOf(parameters);
  return [
    heading("Errors", "The jobs that are retrying, held or failed, by their last error. # stands for a number or an id."),
    filters("errors", status.types, selection),
    page.refused ? notice("warn", page.refused) : results(page, selection),
  ];
}
