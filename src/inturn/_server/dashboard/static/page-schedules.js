import { get } from "./api.js";
import { h } from "./dom.js";
import { badge, card, command, dated, empty, errorLine, field, heading, jobLink, none, pager, plainName, table, to, typeLink, typed } from "./parts.js";

const UNITS = [[86_400_000, "d"], [3_600_000, "h"], [60_000, "min"], [1000, "s"], [1, "ms"]];

export const title = () => "Schedules";
export const load = ({ type, key, after }) => get("v1/schedules", { type, key, after });

function when(schedule) {
  if (schedule.cron) return h("div.inline", {}, h("code", {}, schedule.cron), h("span.faint", {}, schedule.timezone));
  if (!schedule.every_ms) return none(); // This release cannot read the schedule.
  const [size, unit] = UNITS.find(([size]) => schedule.every_ms % size === 0);
  return `every ${schedule.every_ms / size} ${unit}`;
}

const isStopped = (schedule) => Boolean(schedule.error ?? schedule.stopped);
const nextRun = (schedule) => (isStopped(schedule) ? h("span.badge", { "data-state": "held" }, "stopped") : dated(schedule.next_runs[0]));

function lastJob({ last_job_id: id, last_job_state: state }) {
  return id ? h("div.inline", {}, jobLink(id), state && badge(state)) : none();
}

function note({ error, stopped, last_job_state: state }) {
  const isLate = ["waiting", "retrying"].includes(state);
  return errorLine(error ?? stopped) ?? (isLate && h("div.line.faint", {}, "Runs are skipped until its last job has ended."));
}

function filters({ type, key }) {
  function onsubmit(event) {
    event.preventDefault();
    location.hash = to("schedules", typed(event.currentTarget));
  }
  return h("form.controls", { onsubmit }, field("type", type, "Job type"), field("key", key, "Key"), h("button", {}, "Filter"));
}

function nothing({ type, after }) {
  if (type || after) return empty("search", "No schedules match", h("a", { href: to("schedules") }, "Show all schedules"));
  return empty("schedules", "No schedules", "Give a job type a cron expression or an interval:", command('@app.job("report", cron="0 6 * * *")'));
}

export function view({ schedules, next }, parameters) {
  const keys = schedules.flatMap((schedule) => schedule.key ?? []);
  const keyed = keys.length > 0;
  const columns = [
    ["Type", (schedule) => typeLink(schedule.type), "word"],
    keyed && ["Key", (schedule) => (schedule.key === null ? none() : plainName(schedule.key, keys)), "word"],
    ["When", when],
    ["Next run", nextRun],
    ["After that", (schedule) => (isStopped(schedule) ? none() : dated(schedule.next_runs[1])), "wide"],
    ["A missed run", (schedule) => (schedule.catch_up ? "is made up" : "is skipped"), "wide"],
    ["Last job", lastJob],
  ];
  return [
    heading("Schedules", "Job types that enqueue themselves.", (keyed || Boolean(parameters.type)) && filters(parameters)),
    card(null, schedules.length
      ? table(columns.filter(Boolean), schedules, (schedule) => JSON.stringify([schedule.type, schedule.key]), (schedule) => [note(schedule)])
      : nothing(parameters)),
    pager("schedules", parameters, "after", next),
  ];
}
