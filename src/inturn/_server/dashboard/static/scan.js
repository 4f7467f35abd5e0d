// Reads that may have to go through all the jobs. They take one short request at a time, and the
// main loop asks for the next at once.

import { get, session } from "./api.js";
import { h, reload } from "./dom.js";
import { date } from "./format.js";
import { meter, time } from "./parts.js";

const PAGE = 50;
// What took one request is read again after this many times as long. Nothing else is, unless asked for.
const REST = 60;
const LONG_REST_MS = 15_000;

/** `read` is given what has been found so far, and returns that with more, and with `goesOn` unless it is done. */
export async function scan(memory, name, read) {
  const before = memory[name];
  if (before && !before.goesOn && Date.now() < before.againAt) return before;
  const [soFar, started] = [before?.goesOn ? before : null, Date.now()];
  const found = await read(soFar);
  const tookMs = Date.now() - started;
  const restMs = soFar ? Infinity : REST * Math.min(tookMs, before?.tookMs ?? tookMs); // One slow read may have been an outage.
  memory[name] = { ...found, readAt: soFar?.readAt ?? found.readAt, tookMs, restMs, againAt: Date.now() + restMs };
  return memory[name];
}

export const isScanning = (memory) => Object.values(memory).some((found) => found.goesOn);

export function addCounts(one, other) {
  return Object.fromEntries(Object.keys({ ...one, ...other }).map((name) => [name, (one[name] ?? 0) + (other[name] ?? 0)]));
}

/** Gathers a page of jobs from answers that may each have only a few. */
export function scanJobs(memory, name, path, { limit = PAGE, ...parameters }) {
  return scan(memory, name, async (soFar) => {
    const earlier = soFar?.jobs ?? [];
    const page = await get(path, { ...parameters, limit: limit - earlier.length, after: soFar?.next ?? parameters.after });
    const jobs = [...earlier, ...page.jobs];
    return { ...page, jobs, goesOn: page.next !== null && jobs.length < limit };
  });
}

/** Says how far a scan has looked, or how old it is if it will not be repeated soon. */
export function howFar({ goesOn, looked, readAt, restMs }) {
  if (goesOn) {
    const far = looked ? `Looked through ${Math.floor(100 * looked.share)}% of the jobs` : "Looking";
    return h("div.scan", { "data-key": "scan" }, meter(looked?.share ?? 0, 1, "active"),
      h("span", {}, far, looked?.back_to && `, back to ${date(looked.back_to)}`, "…"));
  }
  return restMs > LONG_REST_MS && h("div.scan", { "data-key": "scanned" },
    h("span", {}, "This was read ", time(readAt + session.clockOffset), "."), h("button", { onclick: reload }, "Look again"));
}
