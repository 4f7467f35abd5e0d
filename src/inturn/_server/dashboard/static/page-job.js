import { get } from "./api.js";
import { whyCard } from "./chain.js";
import { h } from "./dom.js";
import { number, span } from "./format.js";
import { json } from "./json.js";
import { cancelButton, retryButton } from "./operate.js";
import { actionsTable } from "./page-actions.js";
import { badge, card, dated, groupLink, heading, jobLink, notice, objectLink, tenantName, time, typeLink, wholeObjectLink } from "./parts.js";
import { progress } from "./progress.js";

const OBJECTS_SHOWN = 100;

export const section = "jobs";
export const title = ({ id }) => `Job ${id}`;
export const load = ({ id }) => get(`ui/data/jobs/${encodeURIComponent(id)}`);

const block = (text) => h("pre", { tabindex: 0 }, text);
const jsonCard = (title, text) => card(title, block(json(text)));

function dependencies({ depends_on: all, even_if_failed: lenient }) {
  const more = all.length - OBJECTS_SHOWN;
  const links = all.slice(0, OBJECTS_SHOWN).map((one) => (typeof one === "string" ? groupLink(one) : jobLink(one)));
  return h("div.inline", {}, links, more > 0 && `and ${number(more)} more`, lenient && h("span.faint", {}, "even if failed"));
}

function facts(job) {
  const more = job.object_count - OBJECTS_SHOWN;
  const names = job.objects.slice(0, OBJECTS_SHOWN);
  const rows = {
    Type: typeLink(job.type),
    Version: String(job.version),
    Objects: job.object_count > 0
      && h("div.inline", {}, names.map((name) => (names.length === 1 ? wholeObjectLink(name) : objectLink(name, names))), more > 0 && `and ${number(more)} more`),
    Tenant: job.tenant !== null && tenantName(job.tenant),
    Attempt: `${job.attempt} of ${job.max_attempts ?? "unlimited"}`,
    Batch: job.batch && h("span", {}, "begins with ", jobLink(job.batch)),
    Priority: job.inherited_priority === null ? String(job.priority) : `${job.priority}, inherits ${job.inherited_priority}`,
    Enqueued: dated(job.created_at),
    Changed: dated(job.changed_at),
    Due: job.due_at && dated(job.due_at),
    Expires: job.expires_at && dated(job.expires_at),
    "Gives up": job.gives_up_at && dated(job.gives_up_at),
    "Dedupe key": job.dedupe_key,
    "Debounce key": job.debounce_key,
    [job.debounce_key ? "Replaced by" : "Duplicate of"]: job.duplicate_of && jobLink(job.duplicate_of),
    Group: job.group !== null && groupLink(job.group),
    "Depends on": job.depends_on.length > 0 && dependencies(job),
  };
  return h("dl", {}, Object.entries(rows).map(([name, value]) => value && h("div", { "data-key": name }, h("dt", {}, name), h("dd", {}, value))));
}

/** A retry by hand starts the count of attempts afresh. After a lost lease, an attempt keeps its number. */
function divider(before, after, actions) {
  const retry = actions.find((one) => one.action.endsWith("retry") && one.done_at >= before.ended_at && one.done_at <= (after.started_at ?? after.ended_at));
  const isAfresh = after.attempt < before.attempt || (after.attempt === before.attempt && before.outcome !== "lost");
  return (isAfresh || retry) && h("li.divider", {}, retry ? `Retried by ${retry.actor}` : "Retried", isAfresh && ", so its attempts start again");
}

function attempts(job, actions) {
  if (job.attempts.length === 0) return h("p.padded.faint", {}, "It has not started.");
  const items = job.attempts.map((one, index) => h("li", { "data-key": `${index} ${one.outcome}`, "data-state": one.outcome },
    h("div.inline", {},
      h("b", {}, `Attempt ${one.attempt}`),
      badge(one.outcome),
      h("span.faint", {},
        time(one.started_at ?? one.ended_at),
        one.started_at && one.ended_at && `, for ${span(one.ended_at - one.started_at)}`,
        one.worker && `, on ${one.worker}`)),
    one.error && h("p.message", {}, one.error),
    one.traceback && h("details", { open: index === job.attempts.length - 1 }, h("summary", {}, "Traceback"), block(one.traceback))));
  const dividers = job.attempts.map((one, index) => index > 0 && divider(job.attempts[index - 1], one, actions));
  return h("ol.attempts", {}, items.map((item, index) => [item, dividers[index]]).reverse());
}

export function view({ job, why, actions }) {
  const ended = why.reason === "ended";
  return [
    heading([`Job ${job.id}`, badge(job.state), job.cancelling && badge("stopping")], job.type, retryButton(job), cancelButton(job)),
    ended && job.error && notice(job.state === "failed" ? "bad" : "calm", job.error),
    job.progress && card("Progress", h("div.padded", {}, progress(job))),
    ended && why.chain.length > 1 && whyCard("Why it was cancelled", why),
    !ended && whyCard(job.state === "active" ? "What it is doing" : "Why it is waiting", why),
    h("div.columns", { "data-key": "columns" },
      h("div.stack", {},
        job.invalid_envelope === null ? jsonCard("Payload", job.payload) : card("Invalid envelope", block(job.invalid_envelope)),
        job.result !== "null" && jsonCard("Result", job.result),
        card("Attempts", attempts(job, actions)),
        actions.length > 0 && card("Actions", actionsTable(actions))),
      h("div.stack", {},
        card("Details", facts(job)),
        !["null", "{}"].includes(job.metadata) && jsonCard("Metadata", job.metadata))),
  ];
}
