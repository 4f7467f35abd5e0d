// The buttons that change the queue. Without the scope `operate` there are none.

import { get, post, session } from "./api.js";
import { confirmed, toast } from "./dialog.js";
import { h, redraw, reload } from "./dom.js";
import { brief, capital, counted, number } from "./format.js";
import { icon } from "./icons.js";
import { wholeObjectLink } from "./parts.js";

export const RETRIABLE = ["retrying", "held", "failed", "cancelled"];
export const FINAL = ["completed", "failed", "cancelled", "duplicate"];
// An action changes what the button under the pointer does, so all of them rest this long after one.
const REST_MS = 900;
let busy = false;

function setBusy(value) {
  busy = value;
  redraw();
}

/** `act` returns what to tell the user, or nothing if they have thought better of it. */
export function button(key, verb, { label = capital(verb), primary = false, title }, act) {
  async function onclick() {
    if (busy) return;
    setBusy(true);
    try {
      const done = await act();
      if (!done) return setBusy(false);
      toast(done, "good");
    } catch (error) {
      toast(error.message, "bad");
    }
    reload();
    setTimeout(setBusy, REST_MS, false);
  }
  const attributes = { "data-key": key, class: primary && "primary", "aria-disabled": busy && "true", title, onclick };
  return session.mayOperate && h("button", attributes, icon(verb), h("span", {}, label));
}

export function retryButton(job, look = {}) {
  return RETRIABLE.includes(job.state) && button(`retry ${job.id}`, "retry", look, async () => {
    await post(`v1/jobs/${job.id}/retry`);
    return `Job ${job.id} will run again.`;
  });
}

/** What cancelling a job lets loose. `lines` are those that it holds, the longest first. */
function released([longest, ...others]) {
  if (!longest) return [];
  const more = others.length > 0 && `, and up to ${number(others.reduce((sum, line) => sum + line.waiting, 0))} more on its other objects`;
  return [
    [h("b", {}, `${counted(longest.waiting, "job")} in line will then run`), more, ". To drop them too, use “Cancel all” on the object's page:"],
    wholeObjectLink(longest.object),
  ];
}

export function cancelButton(job, look = {}) {
  const effect = job.state === "active" ? "Its worker is asked to stop. The job keeps its locks until then." : "It gives up its place.";
  return !FINAL.includes(job.state) && button(`cancel ${job.id}`, "cancel", look, async () => {
    const detail = [effect, ...released(await get(`ui/data/jobs/${job.id}/lines`))];
    if (!(await confirmed(`Cancel job ${job.id}?`, detail, { no: "Keep it", yes: "Cancel the job" }))) return null;
    const { state } = await post(`v1/jobs/${job.id}/cancel`);
    return state === "active" ? `Job ${job.id} was asked to stop.` : `Job ${job.id} is cancelled.`;
  });
}

/** `what` is "type" or "object". */
export function pauseButton(what, name, paused, look = {}) {
  const verb = paused ? "resume" : "pause";
  return button(`pause ${what} ${name}`, verb, { title: `${capital(verb)} ${name}`, ...look }, async () => {
    await post(`v1/${verb}`, { [what]: name });
    return `${capital(verb)}d ${brief(name)}.`;
  });
}
