import { get } from "./api.js";
import { h } from "./dom.js";
import { capital, number } from "./format.js";
import { STATES, badge, card, command, empty, errorLine, field, heading, jobLink, none, objectLink, pager, table, tally, time, to, typeLink, typed } from "./parts.js";
import { progress } from "./progress.js";

const OBJECTS_SHOWN = 3;

export const title = () => "Jobs";

export async function load({ type, state, object, after }) {
  const [status, page] = await Promise.all([get("ui/data/status"), get("v1/jobs", { type, state, object, after })]);
  return { status, page };
}

function objects(job, names) {
  const more = job.object_count - OBJECTS_SHOWN;
  if (job.object_count === 0) return none();
  return h("div.inline", {}, job.objects.slice(0, OBJECTS_SHOWN).map((name) => objectLink(name, names)), more > 0 && h("span.faint", {}, `+${number(more)}`));
}

export function jobsTable(jobs) {
  const names = [...new Set(jobs.flatMap((job) => job.objects.slice(0, OBJECTS_SHOWN)))];
  return table([
    ["Job", (job) => jobLink(job.id), "tight"],
    ["Type", (job) => [typeLink(job.type), progress(job)]],
    ["State", (job) => badge(job.state), "tight"],
    ["Objects", (job) => objects(job, names), "wide"],
    ["Attempt", (job) => job.attempt || none(), "number wide"],
    ["Changed", (job) => time(job.changed_at), "number"],
  ], jobs, (job) => job.id, (job) => [errorLine(job.error)]);
}

function filters(types, { type = "", state, object = "" }) {
  const names = [...new Set([type, ...types.map((entry) => entry.type)])].filter(Boolean).sort();
  function onsubmit(event) {
    event.preventDefault();
    location.hash = to("jobs", { ...typed(event.currentTarget), state });
  }
  return h("form.controls", { onsubmit },
    h("select", { name: "type", value: type, "aria-label": "Job type", onchange: (event) => event.target.form.requestSubmit() },
      h("option", { value: "" }, "All types"),
      names.map((name) => h("option", { "data-key": name, value: name, selected: name === type }, name))),
    field("object", object, "Object"),
    h("button", {}, "Filter"));
}

function stateTabs(types, { type, state, object }) {
  const counted = types.filter((entry) => !type || entry.type === type);
  return h("nav.tabs", { "aria-label": "State" }, [undefined, ...STATES].map((one) => {
    const { count, text } = tally(counted, one ? [one] : STATES);
    const rare = ["new", "parked", "duplicate"].includes(one) && count === 0 && one !== state;
    return !rare && h("a", { "data-key": one, href: to("jobs", { type, object, state: one }), "aria-current": one === state && "true" },
      capital(one ?? "all"), !object && count > 0 && h("span", {}, text));
  }));
}

function nothing({ type, state, object, after }, page) {
  if (page.next) return empty("search", "No match so far", "Each page looks through a limited number of jobs. The next one goes further back.");
  if (type || state || object || after) return empty("search", "No jobs match", h("a", { href: to("jobs") }, "Show all jobs"));
  return empty("jobs", "No jobs yet", "Enqueue one from Python, over HTTP, with an INSERT, or from a file:", command("inturn enqueue FILE"));
}

export function view({ status, page }, parameters) {
  return [
    heading("Jobs", null, filters(status.types, parameters)),
    stateTabs(status.types, parameters),
    card(null, page.jobs.length ? jobsTable(page.jobs) : nothing(parameters, page)),
    pager("jobs", parameters, "after", page.next),
  ];
}
