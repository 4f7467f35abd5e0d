import { get } from "./api.js";
import { bulkButtons } from "./bulk.js";
import { whyCard } from "./chain.js";
import { h } from "./dom.js";
import { counted, number } from "./format.js";
import { jobsTable } from "./jobs-table.js";
import { nearNames, readNames } from "./names.js";
import { pauseButton } from "./operate.js";
import { badge, card, empty, heading, pager, titleOf, to } from "./parts.js";
import { howFar, scanJobs } from "./scan.js";
import { timeline } from "./timeline.js";

export const section = "lines";
export const title = ({ name }) => name ?? "Object";

export async function load({ name, after }, memory) {
  const [object, history] = await Promise.all([get("ui/data/object", { name }), scanJobs(memory, "history", "ui/data/history", { name, after })]);
  // A job that is still to come has had no turn.
  const seemsUnknown = !object.why.root && !object.paused && !after && history.jobs.length === 0 && !history.goesOn;
  const coming = seemsUnknown ? await scanJobs(memory, "coming", "v1/jobs", { object: name }) : null;
  const names = coming?.jobs.length === 0 ? await readNames(memory, name) : null;
  return { ...object, scans: { history, coming, names } }; // These say for themselves how old they are.
}

function unknown(name, { coming, names }) {
  const advice = ["Its jobs may have been pruned. ", h("a", { href: to("search", { text: name }) }, "Search the payloads")];
  return [
    heading(titleOf(name), "Object"),
    card(null, coming.goesOn ? howFar(coming) : empty("search", "No job has this object", advice)),
    nearNames(names),
  ];
}

export function view({ why, line, waiting, paused, scans }, parameters) {
  const [{ name }, { history, coming }] = [parameters, scans];
  if (scans.names) return unknown(name, scans);
  const summary = why.root ? `Held by job ${why.chain[0].id}, with ${counted(waiting, "job")} in line` : "Free";
  const isKnown = Boolean(why.root || paused || history.jobs.length || coming);
  const rest = waiting >= line.length && h("a", { href: to("jobs", { object: name, state: "waiting" }) }, `All ${number(waiting)} that wait`);
  return [
    heading([titleOf(name), paused && badge("paused")], summary, isKnown && [pauseButton("object", name, paused), bulkButtons({ object: name })]),
    !parameters.after && [
      why.root && whyCard("What it waits for", why),
      line.length > 0 ? card("The line, in turn", jobsTable(line, { object: name }), rest) : card(null, h("p.padded.faint", {}, "The line is empty.")),
    ],
    coming && card("Jobs that have had no turn", jobsTable(coming.jobs, { object: name })),
    card("History", [
      howFar(history),
      history.jobs.length > 0 ? timeline(history.jobs) : !history.goesOn && h("p.padded.faint", {}, "No job that is still kept has ended here."),
    ], h("a", { href: to("jobs", { object: name }) }, "All its jobs")),
    pager("object", parameters, "after", !history.goesOn && history.next),
  ];
}
