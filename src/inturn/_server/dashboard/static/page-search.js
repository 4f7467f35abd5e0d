import { h } from "./dom.js";
import { counted } from "./format.js";
import { jobsTable } from "./jobs-table.js";
import { nearNames, readNames } from "./names.js";
import { card, empty, groupLink, heading, titleOf, to, typeLink, wholeObjectLink } from "./parts.js";
import { howFar, scanJobs } from "./scan.js";

const PAYLOADS_SHOWN = 20;

export const section = "jobs";
export const title = ({ text }) => text ?? "Search";

export async function load({ text }, memory) {
  const names = await readNames(memory, text);
  // No index knows an object whose jobs have all ended.
  const mayBeObject = names.may_be_object && names.in_line === null;
  const [payloads, earlier] = await Promise.all([
    scanJobs(memory, "payloads", "v1/jobs", { search: text, limit: PAYLOADS_SHOWN }),
    mayBeObject ? scanJobs(memory, "earlier", "v1/jobs", { object: text, limit: 1 }) : null,
  ]);
  return { names, payloads, earlier };
}

const match = (title, ...body) => card(title, h("div.padded.inline", {}, body));

export function view({ names, payloads, earlier }, { text }) {
  const isObject = names.in_line !== null || earlier?.jobs.length > 0;
  const isScanning = payloads.goesOn || earlier?.goesOn;
  const line = names.in_line ? `${counted(names.in_line, "job")} in line` : "No job is in line";
  const matches = [
    names.job && card("The job with this id", jobsTable([names.job])),
    isObject && match("The object with this name", wholeObjectLink(text), h("span.faint", {}, line)),
    names.is_group && match("The group with this name", groupLink(text)),
    names.is_type && match("The job type with this name", typeLink(text)),
    (payloads.jobs.length > 0 || isScanning) && card("Jobs with this text in their payload", [
      howFar(payloads.goesOn || !isScanning ? payloads : earlier),
      payloads.jobs.length > 0 ? jobsTable(payloads.jobs, { search: text }) : h("p.padded.faint", {}, "None so far."),
    ], h("a", { href: to("jobs", { search: text }) }, payloads.next && !payloads.goesOn ? "There are more" : "Filter or act on them")),
  ].filter(Boolean);
  return [
    heading(titleOf(`“${text}”`), "Search"),
    matches,
    matches.length === 0 && card(null, empty("search", "Nothing matches",
      "No job has this id, no object, group or job type has this name, and no payload has this text.", "Capital letters count.")),
    nearNames(names),
  ];
}
