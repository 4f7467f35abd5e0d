// Why a job does not run: the chain of blockers as a picture, with the fix at its root.

import { h } from "./dom.js";
import { brief, counted } from "./format.js";
import { cancelButton, pauseButton, retryButton } from "./operate.js";
import { badge, card, command, groupLink, jobLink, objectLink } from "./parts.js";

const MOVING = ["running", "starting", "admitting", "releasing", "not_due"];
const SLOWED = ["backing_off", "workers_busy", "rate", "object_rate", "max_active", "tenant_max_active", "stopping", "long_chain", "unseen_dependency"];

function fixes({ reason, root, paused_object: pausedObject }) {
  if (reason === "paused_type") return [pauseButton("type", root.type, true, { label: `Resume ${brief(root.type)}`, primary: true })];
  if (pausedObject) return [pauseButton("object", pausedObject, true, { label: `Resume ${brief(pausedObject)}`, primary: true })];
  if (reason !== "held" && reason !== "backing_off") return [];
  return [
    retryButton(root, { label: `Retry job ${root.id}`, primary: true }),
    cancelButton(root, { label: `Cancel job ${root.id}` }),
  ];
}

function edge(job, chain) {
  const names = chain.map((one) => one.waits_for ?? "");
  if (job.waits_for !== null) return [h("span", {}, "waits for"), objectLink(job.waits_for, names)];
  return [h("span", {}, "depends on"), job.group !== null && groupLink(job.group)];
}

function link(why, job, index) {
  const isRoot = index === why.chain.length - 1;
  const afterGap = why.omitted > 0 && index === why.chain.length / 2;
  return [
    afterGap && h("li.gap", { "data-key": "gap" }, counted(why.omitted, "more job")),
    h("li", { "data-key": job.id, class: isRoot && "root" },
      h("div.link", { "data-state": job.state },
        h("div", {}, jobLink(job.id), badge(job.state)),
        h("span.type", {}, job.type),
        isRoot && h("span.mark", {}, "root")),
      !isRoot && h("div.edge", {}, edge(job, why.chain))),
  ];
}

export function whyCard(title, why) {
  const tone = MOVING.includes(why.reason) ? "calm" : SLOWED.includes(why.reason) ? "warn" : "bad";
  const buttons = fixes(why).filter(Boolean);
  return card(title, h("div.why", { "data-tone": tone },
    why.chain.length > 1 && h("ol.chain", { "aria-label": "Chain of blockers" }, why.chain.map((job, index) => link(why, job, index))),
    h("div.verdict", {},
      h("p", {}, why.text),
      (buttons.length > 0 || why.fix !== null) && h("div.controls", {}, buttons, why.fix && command(why.fix)))));
}
