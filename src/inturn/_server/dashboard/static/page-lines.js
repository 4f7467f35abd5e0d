import { get } from "./api.js";
import { h } from "./dom.js";
import { counted, number } from "./format.js";
import { pauseButton } from "./operate.js";
import { badge, card, empty, heading, jobLink, meter, objectLink, table } from "./parts.js";

const PAUSED_SHOWN = 200;

export const title = () => "Lines";
export const load = () => get("ui/data/lines");

export function linesTable(lines) {
  const names = lines.map((line) => line.object);
  return table([
    ["Object", (line) => objectLink(line.object, names)],
    ["Held by", (line) => h("div.inline", {}, jobLink(line.holder), badge(line.holder_state)), "holder"],
    ["", (line) => meter(line.waiting, lines[0].waiting, line.holder_state), "wide stretch"],
    ["Waiting", (line) => number(line.waiting), "number"],
  ], lines, (line) => line.object);
}

export const stuckCount = ({ count, capped }) => (capped ? "at least " : "") + counted(count, "line");

export function view({ lines, stuck, paused }) {
  const shown = paused.slice(0, PAUSED_SHOWN);
  const columns = [["Object", (name) => objectLink(name, shown)], ["", (name) => pauseButton("object", name, true), "buttons"]];
  const cut = paused.length > PAUSED_SHOWN && h("span.faint", {}, `the first ${PAUSED_SHOWN} of ${number(paused.length)}`);
  return [
    heading("Lines", "Jobs on one object run one at a time, in turn."),
    stuck.count > 0 && card("Stuck lines", linesTable(stuck.lines), h("span.faint", {}, `${stuckCount(stuck)} behind a held job or paused`)),
    card("Longest lines", lines.length
      ? linesTable(lines)
      : empty("lines", "No job is waiting for another", "A line forms when a job needs an object that an earlier job still holds.")),
    paused.length > 0 && card("Paused objects", table(columns, shown, (name) => name), cut),
  ];
}
