// What appears above the page: questions, and short messages.

import { h, render } from "./dom.js";
import { meter } from "./parts.js";

export function toast(text, tone) {
  const element = h("p.toast", { "data-tone": tone }, text);
  document.getElementById("toasts").append(element);
  setTimeout(() => element.remove(), tone === "bad" ? 12_000 : 4000);
}

/** Shows a dialog until it is closed. Each of `buttons` is [label, classes, the dialog's `returnValue`]. */
function openDialog(title, body, ...buttons) {
  const dialog = h("dialog", { "aria-label": title },
    h("h2", {}, title),
    body,
    h("div.controls", {}, buttons.map(([label, classes, value], index) =>
      // The second half of a double click must not answer the question that the first half asked.
      h("button", { class: classes, autofocus: index === 0, onclick: (event) => event.detail < 2 && dialog.close(value) }, label))));
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function confirmed(question, lines, { no, yes, look = "danger" }) {
  const dialog = openDialog(question, lines.map((line) => line && h("p", {}, line)), [no], [yes, look, "yes"]);
  addEventListener("hashchange", () => dialog.close(), { once: true });
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes")));
}

const warnOfLeaving = (event) => event.preventDefault();

/** `work` calls `goOn(share, text)` before each step, which returns false once the user has stopped it. */
export async function withProgress(title, advice, work) {
  const box = h("div.progress", { role: "status" });
  const dialog = openDialog(title, [h("p", {}, advice), box], ["Stop"]);
  addEventListener("beforeunload", warnOfLeaving);
  try {
    await work((share, text) => {
      render(box, meter(share, 1, "active"), h("div", {}, text));
      return dialog.open;
    });
  } finally {
    removeEventListener("beforeunload", warnOfLeaving);
    dialog.close();
  }
}
