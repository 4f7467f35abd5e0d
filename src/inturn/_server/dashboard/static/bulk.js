// Retries or cancels a whole selection. The page gathers its jobs, the user confirms those, and
// they go back to the server a part at a time, so that every request is short.

import { post } from "./api.js";
import { confirmed, withProgress } from "./dialog.js";
import { h } from "./dom.js";
import { criteria } from "./filters.js";
import { capital, counted, number } from "./format.js";
import { FINAL, RETRIABLE, button } from "./operate.js";
import { addCounts } from "./scan.js";

const PART = 400;
const WORDS = {
  retry: { doing: "Retrying", done: "Retried", look: "primary", effect: "Those that have ended join the back of their lines, the oldest first." },
  cancel: { doing: "Cancelling", done: "Cancelled", look: "danger", effect: "Cancelling lets none of them start. Any other jobs that wait behind them will then run." },
};

/** The ids in the order in which to act on them, or null if the user has stopped the search. */
async function find(verb, selection) {
  let page = await post("ui/data/find", { verb, selection });
  let { keys, states } = page;
  if (page.next) {
    await withProgress("Counting the jobs", "Nothing is changed yet.", async (goOn) => {
      while (page.next && goOn(page.looked.share, `${number(keys.length)} so far`)) {
        page = await post("ui/data/find", { verb, selection, after: page.next });
        [keys, states] = [keys.concat(page.keys), addCounts(states, page.states)];
      }
    });
  }
  keys.sort((one, other) => one[0] - other[0] || one[1] - other[1]);
  return page.next ? null : { ids: keys.map(([, id]) => Math.abs(id)), states, foundAt: page.now };
}

async function change(verb, selection, { ids, foundAt }) {
  const [{ doing, done }, total] = [WORDS[verb], ids.length];
  let [sent, changed] = [0, 0];
  const summary = () => `${done} ${changed === total ? "" : `${number(changed)} of `}${counted(total, "job")}.`;
  await withProgress(`${doing} ${counted(total, "job")}`, "Keep this page open until it is done.", async (goOn) => {
    for (; sent < total && goOn(sent / total, `${number(sent)} of ${number(total)}`); sent += PART) {
      changed += (await post("ui/data/change", { verb, selection, ids: ids.slice(sent, sent + PART), total, found_at: foundAt })).changed;
    }
  }).catch((error) => {
    throw new Error(`${summary()} ${error.message}`);
  });
  if (sent < total) return `Stopped. ${summary()}`;
  return changed < total ? `${summary()} The others had changed meanwhile.` : summary();
}

export function bulkButton(verb, selection, { label = `${capital(verb)} all`, example } = {}) {
  const { state } = selection;
  const applies = Object.keys(selection).length > 0 && (!state || (verb === "retry" ? RETRIABLE.includes(state) : !FINAL.includes(state)));
  return applies && button(`${verb} ${JSON.stringify(selection)}`, verb, { label }, async () => {
    const found = await find(verb, selection);
    if (!found?.ids.length) return found && `There is no job to ${verb} here.`;
    const action = `${capital(verb)} ${counted(found.ids.length, "job")}`;
    const states = Object.entries(found.states).map(([name, count]) => h("span.badge", { "data-state": name }, `${number(count)} ${name}`));
    const lines = [criteria(selection, example), h("span.inline", {}, states), WORDS[verb].effect];
    return (await confirmed(`${action}?`, lines, { no: "Leave them", yes: action, look: WORDS[verb].look })) && change(verb, selection, found);
  });
}

export const bulkButtons = (selection, look) => ["retry", "cancel"].map((verb) => bulkButton(verb, selection, look));
