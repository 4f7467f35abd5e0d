import { get } from "./api.js";
import { bulkButtons } from "./bulk.js";
import { h } from "./dom.js";
import { filters, refusal, selectionOf } from "./filters.js";
import { capital } from "./format.js";
import { jobsTable } from "./jobs-table.js";
import { STATES, card, command, empty, heading, notice, pager, tally, to } from "./parts.js";
import { howFar, scanJobs } from "./scan.js";

export const title = () => "Jobs";

const isOnlyBy = (selection, ...names) => Object.keys(selection).every((name) => names.includes(name));

export async function load(parameters, memory) {
  const selection = selectionOf(parameters);
  const query = { ...selection, after: parameters.after };
  const jobs = isOnlyBy(selection, "type", "state") ? get("v1/jobs", query) : scanJobs(memory, "jobs", "v1/jobs", query);
  const [status, page] = await Promise.all([get("ui/data/status"), jobs.catch(refusal)]);
  return { status, page };
}

function stateTabs(types, selection) {
  const counted = types.filter((entry) => !selection.type || entry.type === selection.type);
  return h("nav.tabs", { "aria-label": "State" }, [undefined, ...STATES].map((state) => {
    const { count, text } = tally(counted, state ? [state] : STATES);
    const rare = ["new", "parked", "duplicate"].includes(state) && count === 0 && state !== selection.state;
    return !rare && h("a", { "data-key": state, href: to("jobs", { ...selection, state }), "aria-current": state === selection.state && "true" },
      capital(state ?? "all"), isOnlyBy(selection, "type", "state") && count > 0 && h("span", {}, text));
  }));
}

function nothing(parameters, page) {
  if (page.next) return empty("search", "No match so far");
  if (Object.keys(parameters).length > 0) return empty("search", "No jobs match", h("a", { href: to("jobs") }, "Show all jobs"));
  return empty("jobs", "No jobs yet", "Enqueue one from Python, over HTTP, with an INSERT, or from a file:", command("inturn enqueue FILE"));
}

function results(page, parameters) {
  return [
    card(null, [howFar(page), page.jobs.length ? jobsTable(page.jobs, { search: parameters.search }) : nothing(parameters, page)]),
    pager("jobs", parameters, "after", !page.goesOn && page.next),
  ];
}

export function view({ status, page }, parameters) {
  const selection = selectionOf(parameters);
  return [
    heading("Jobs", null, page.jobs?.length > 0 && bulkButtons(selection, { example: page.jobs[0].error })),
    filters("jobs", status.types, selection),
    stateTabs(status.types, selection),
    page.refused ? notice("warn", page.refused) : results(page, parameters),
  ];
}
