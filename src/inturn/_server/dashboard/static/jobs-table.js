// A list of jobs, as several pages show it.

import { h } from "./dom.js";
import { number } from "./format.js";
import { preview } from "./json.js";
import { badge, errorLine, jobLink, none, objectLink, table, time, typeLink } from "./parts.js";
import { progress } from "./progress.js";

const OBJECTS_SHOWN = 3;

function objects(job, names) {
  const more = job.object_count - OBJECTS_SHOWN;
  if (job.object_count === 0) return none();
  return h("div.inline", {}, job.objects.slice(0, OBJECTS_SHOWN).map((name) => objectLink(name, names)), more > 0 && h("span.faint", {}, `+${number(more)}`));
}

export const jobNotes = (job, search) => [preview(job.preview, search), errorLine(job.error)];

/** `search` is marked in each payload. On an object's own page, `object` is left out if it is all that the jobs have. */
export function jobsTable(jobs, { search, object } = {}) {
  const names = [...new Set(jobs.flatMap((job) => job.objects.slice(0, OBJECTS_SHOWN)))];
  const columns = [
    ["Job", (job) => jobLink(job.id), "tight"],
    ["Type", (job) => [typeLink(job.type), progress(job)], "kind"],
    ["State", (job) => badge(job.state), "tight"],
    names.some((name) => name !== object) && ["Objects", (job) => objects(job, names), "wide"],
    ["Attempt", (job) => job.attempt || none(), "number wide"],
    ["Changed", (job) => time(job.changed_at), "number"],
  ];
  return table(columns.filter(Boolean), jobs, (job) => job.id, (job) => jobNotes(job, search));
}
