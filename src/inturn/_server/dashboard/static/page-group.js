import { get } from "./api.js";
import { bulkButtons } from "./bulk.js";
import { h, svg } from "./dom.js";
import { selectionOf } from "./filters.js";
import { capital, counted, number } from "./format.js";
import { jobsTable } from "./jobs-table.js";
import { nearNames, readNames } from "./names.js";
import { STATES, card, empty, heading, jobLink, pager, titleOf, to } from "./parts.js";

const ENDED = ["completed", "duplicate", "failed", "cancelled"];

export const section = "jobs";
export const title = ({ name }) => name ?? "Group";

export async function load({ name, state, after }, memory) {
  const [group, page] = await Promise.all([get("v1/group", { name }), get("v1/jobs", { group: name, state, after })]);
  return { group, page, names: sum(group.counts, STATES) === 0 ? await readNames(memory, name) : null };
}

const sum = (counts, states) => states.reduce((n, state) => n + (counts[state] ?? 0), 0);

/** The ended members fill the bar from the left, each state in its own colour. */
function bar(counts, total) {
  const share = (states) => `${(100 * sum(counts, states)) / total}%`;
  const values = { "aria-valuemin": 0, "aria-valuemax": total, "aria-valuenow": sum(counts, ENDED) };
  return svg("svg.group-bar", { role: "progressbar", "aria-label": "Members that have ended", ...values },
    ENDED.map((state, n) => svg("rect", { "data-key": state, "data-state": state, x: share(ENDED.slice(0, n)), width: share([state]), height: "100%" })));
}

function progress({ counts, dependents }, total) {
  const ended = sum(counts, ENDED);
  return h("div.padded.stack", {},
    bar(counts, total),
    h("p", {}, `${number(ended)} of ${counted(total, "job")} ended (${Math.floor((100 * ended) / total)}%)`),
    dependents.length > 0 && h("div.inline", {}, h("span.faint", {}, "Depending on it:"), dependents.map(jobLink)));
}

function tabs(counts, total, { name, state }) {
  return h("nav.tabs", { "aria-label": "State" }, [undefined, ...STATES].map((one) => {
    const count = one ? counts[one] ?? 0 : total;
    return (count > 0 || one === state) && h("a", { "data-key": one, href: to("group", { name, state: one }), "aria-current": one === state && "true" },
      capital(one ?? "all"), h("span", {}, number(count)));
  }));
}

export function view({ group, page, names }, parameters) {
  const total = sum(group.counts, STATES);
  if (total === 0) {
    return [heading(titleOf(group.name), "Group"), card(null, empty("jobs", "The group is empty", "No job belongs to it, or its jobs have been pruned.")), nearNames(names)];
  }
  return [
    heading(titleOf(group.name), group.ended ? "A group that has ended" : "A group that has not ended", bulkButtons(selectionOf({ group: group.name, state: parameters.state }))),
    card("Progress", progress(group, total)),
    tabs(group.counts, total, parameters),
    card(null, page.jobs.length ? jobsTable(page.jobs) : empty("search", "No jobs match")),
    pager("group", parameters, "after", page.next),
  ];
}
