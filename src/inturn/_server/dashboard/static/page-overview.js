import { activityCharts } from "./activity.js";
import { get } from "./api.js";
import { h } from "./dom.js";
import { brief, capital, counted, span } from "./format.js";
import { pauseButton } from "./operate.js";
import { linesTable, stuckCount } from "./page-lines.js";
import { badge, card, command, empty, heading, jobLink, none, notice, table, tally, tenantName, to, typeLink } from "./parts.js";

const WINDOWS = { "5m": "5 min", "1h": "1 hour", "24h": "24 hours" };
const TILES = ["active", "ready", "waiting", "scheduled", "retrying", "held", "failed"];
const LINES_SHOWN = 5;
const BACKLOG = ["ready", "waiting", "retrying"];
const NOTICES_SHOWN = 3;

const windowOf = (parameters) => (Object.hasOwn(WINDOWS, parameters.window) ? parameters.window : "5m");

export const title = () => "Overview";

export async function load(parameters) {
  const [status, steps] = await Promise.all([get("ui/data/status"), get("ui/data/activity", { window: windowOf(parameters) })]);
  return { status, steps };
}

function stuckNotice(stuck, lines) {
  const others = [...stuck.lines, ...lines].map((line) => line.object);
  const [{ object, holder, holder_state: state, waiting }] = stuck.lines;
  const cause = `${state === "held" ? `job ${holder} is held` : "it is paused"}, with ${counted(waiting, "job")} in line.`;
  const name = h("bdi", {}, h("b", {}, brief(object, others)));
  if (stuck.count === 1 && !stuck.capped) return notice("bad", [name, ` is stuck: ${cause}`], h("a.button", { href: to("object", { name: object }) }, "See why"));
  return notice("bad", [h("b", {}, `${capital(stuckCount(stuck))} are stuck.`), " The longest is ", name, `: ${cause}`],
    h("a.button", { href: to("lines") }, "See them"));
}

function pausedNotice(paused) {
  const { count, text } = tally(paused, BACKLOG);
  const names = paused.length > NOTICES_SHOWN ? counted(paused.length, "job type") : paused.map((type) => brief(type.type)).join(", ");
  return notice("warn", [h("b", {}, names), ` ${paused.length === 1 ? "is" : "are"} paused, with ${text} job${count === 1 ? "" : "s"} waiting.`]);
}

function notices({ types, stuck, lines, nodes, notices }) {
  const paused = types.filter((type) => type.paused && tally([type], BACKLOG).count > 0);
  const served = new Set(nodes.flatMap((node) => node.streams.flatMap((stream) => Object.keys(stream.types))));
  const unserved = types.filter((type) => type.oldest_ready_ms > 30_000 && !type.paused && !served.has(type.type));
  const all = [
    stuck.lines.length > 0 && stuckNotice(stuck, lines),
    paused.length > 0 && pausedNotice(paused),
    nodes.length === 0 && notice("warn", "No node is running, so no job can start.", command("inturn worker MODULE:APP")),
    nodes.length > 0 && unserved.length > 0 && notice("warn",
      `Jobs are ready, but no worker takes ${unserved.map((type) => type.type).join(", ")}.`, command("inturn worker MODULE:APP")),
    ...notices.slice(0, NOTICES_SHOWN).map(({ text, fix }) => notice("warn", text, command(fix))),
    notices.length > NOTICES_SHOWN && notice("warn", `This command lists all ${notices.length} notices:`, command("inturn status")),
  ].filter(Boolean);
  return all.length > 0 && h("div.stack", { "data-key": "notices" }, all);
}

function tiles(types) {
  return h("div.tiles", { "data-key": "tiles" }, TILES.map((state) => {
    const { count, text } = tally(types, [state]);
    return h("a.tile", { href: to("jobs", { state }), "data-state": state, class: count === 0 && "zero" },
      h("span", {}, capital(state)), h("strong", {}, text));
  }));
}

function typesTable(types) {
  if (types.length === 0) {
    return empty("jobs", "No job types yet",
      ["A Python worker declares its types when it starts: ", command("inturn worker MODULE:APP")],
      ["For a worker in another language: ", command("inturn declare TYPE --object TEMPLATE")]);
  }
  const column = (state, classes = "") => [capital(state), (type) => {
    const { count, text } = tally([type], [state]);
    return count ? h("a.count", { href: to("jobs", { type: type.type, state }), "data-state": state }, text) : none();
  }, `number ${classes}`];
  const limits = (type) => [
    type.max_active && `${type.max_active} at once`, type.rate, type.object_rate && `${type.object_rate} per object`,
    type.tenant_max_active && `${type.tenant_max_active} at once per tenant`,
  ].filter(Boolean).join(", ");
  // A phone has no room for these columns.
  const troubles = (type) => ["retrying", "held", "failed"].map((state) => type.counts[state]
    && h("a.badge.narrow", { href: to("jobs", { type: type.type, state }), "data-state": state }, `${tally([type], [state]).text} ${state}`));
  return table([
    ["Type", (type) => h("div.inline", {},
      typeLink(type.type), type.paused && badge("paused"), type.counts.parked && badge("parked"), troubles(type),
      h("span.faint.wide", {}, limits(type)))],
    column("active", "wide"), column("ready"), column("waiting"), column("retrying", "wide"), column("held", "wide"),
    column("failed", "wide"), column("completed", "wide"),
    ["Oldest ready", (type) => (type.oldest_ready_ms === null ? none() : span(type.oldest_ready_ms)), "number wide"],
    ["", (type) => type.type !== "" && pauseButton("type", type.type, type.paused), "buttons"],
  ], types, (type) => type.type);
}

function tenantsTable(tenants) {
  const names = tenants.map((tenant) => tenant.tenant ?? "");
  const column = (state, classes = "") => [capital(state), (tenant) => {
    const { count, text } = tally([tenant], [state]);
    return count || tenant.capped.includes(state) ? text : none();
  }, `number ${classes}`];
  return table([
    ["Tenant", (tenant) => h("div.inline", {},
      tenantName(tenant.tenant, names), tenant.at_cap && h("span.badge", { "data-state": "retrying" }, "at its cap"))],
    ["Type", (tenant) => typeLink(tenant.type), "wide"],
    ["Latest job", (tenant) => jobLink(tenant.job), "wide"],
    column("active", "wide"), column("ready"), column("waiting"),
  ], tenants, (tenant) => JSON.stringify([tenant.type, tenant.tenant ?? tenant.job]));
}

export function view({ status, steps }, parameters) {
  const windows = Object.entries(WINDOWS).map(([window, label]) =>
    h("a", { href: to("", { window }), "aria-current": window === windowOf(parameters) && "true" }, label));
  return [
    heading("Overview", `${counted(status.types.length, "job type")}, ${counted(status.nodes.length, "node")}`,
      h("nav.segments", { "aria-label": "Time window" }, windows)),
    notices(status),
    tiles(status.types),
    activityCharts(steps),
    card("Job types", typesTable(status.types)),
    status.tenants.length > 0 && card("Busiest tenants", tenantsTable(status.tenants)),
    status.lines.length > 0
      && card("Longest lines", linesTable(status.lines.slice(0, LINES_SHOWN)), h("a", { href: to("lines") }, "All lines")),
  ];
}
