import { get } from "./api.js";
import { h } from "./dom.js";
import { capital } from "./format.js";
import { card, dated, empty, heading, jobLink, pager, table } from "./parts.js";

const PAGE = 50;

export const title = () => "Actions";
export const load = ({ before }) => get("v1/actions", { before, limit: PAGE });

export function actionsTable(actions) {
  return table([
    ["Who", (one) => one.actor, "word"],
    ["Action", (one) => h("b", {}, capital(one.action)), "tight"],
    ["Target", (one) => (one.job_id ? jobLink(one.job_id) : one.target)],
    ["When", (one) => dated(one.done_at), "number"],
  ], actions, (one) => one.id);
}

export function view({ actions }, parameters) {
  return [
    heading("Actions", "Who retried, cancelled, paused or resumed what."),
    card(null, actions.length
      ? actionsTable(actions)
      : empty("actions", "Nothing to show", "What people do here, over HTTP or on the command line is recorded under their name.")),
    pager("actions", parameters, "before", actions.length === PAGE ? actions.at(-1).id : null),
  ];
}
