// What is shown in place of the dashboard to somebody who may not read the queue.

import { token } from "./api.js";
import { h, reload } from "./dom.js";
import { notice } from "./parts.js";
import { setting } from "./storage.js";

const LOGIN = "ui/data/sign-in"; // The application redirects this to its login page, which leads back here.
const place = setting("sessionStorage", "place");

/** Leaves for the application's login page, unless the last visit there has not helped. */
export function goToLogin() {
  if (place.get() !== null) return;
  place.set(location.hash);
  location.replace(LOGIN);
}

export const signedIn = () => place.set(null);

if (place.get() && !location.hash) history.replaceState(null, "", place.get());

function onsubmit(event) {
  event.preventDefault();
  const field = event.currentTarget.elements.token;
  token.set(field.value.trim());
  field.value = "";
  reload();
}

export function signIn(problem) {
  const form = h("form.stack", { onsubmit },
    h("label", { for: "token" }, "Token"),
    h("input", {
      id: "token", name: "token", type: "password", required: true, autofocus: true, autocomplete: "current-password",
      pattern: "\\s*[!-~]+\\s*", title: "The secret alone, without the token's name and scopes",
    }),
    h("button.primary", {}, "Sign in"),
    h("p.faint", {}, "It needs the scope read, and operate to change anything. This tab keeps it until it is closed."));
  const takesToken = problem.wants === "token" || (problem.wants !== "login" && token.get() !== null);
  return h("main.gate", { "data-key": "gate" }, h("div.card.stack", {},
    h("h1.brand", {}, h("img", { src: "ui/icon.svg", alt: "" }), "inturn"),
    (token.get() !== null || !takesToken) && notice("bad", problem.message),
    problem.wants === "login" && h("a.button", { href: LOGIN }, "Sign in"),
    takesToken && form));
}
