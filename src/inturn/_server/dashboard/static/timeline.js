// The jobs that have had their turn on an object, the last one first.

import { h } from "./dom.js";
import { clock, day, moment, span } from "./format.js";
import { jobNotes } from "./jobs-table.js";
import { badge, jobLink, typeLink } from "./parts.js";

function course(job) {
  if (job.started_at === null) return "never started";
  const start = `started ${span(job.started_at - job.created_at)} after it was enqueued`;
  const took = job.state !== "cancelled" && `, and took ${span(job.changed_at - job.started_at)}`;
  return [job.attempt > 1 ? `attempt ${job.attempt} ${start}` : start, took];
}

export function timeline(jobs) {
  return h("ol.timeline", { "aria-label": "History" }, jobs.map((job, index) => [
    (index === 0 || day(job.changed_at) !== day(jobs[index - 1].changed_at)) && h("li.day", {}, day(job.changed_at)),
    h("li", { "data-key": job.id, "data-state": job.state },
      h("time", { title: moment(job.changed_at) }, clock(job.changed_at, true)),
      h("div", {},
        h("div.inline", {}, jobLink(job.id), typeLink(job.type), badge(job.state), h("span.faint", {}, course(job))),
        jobNotes(job))),
  ]));
}
