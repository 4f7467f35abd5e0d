// The frame around every page: navigation, search, and the switches.

import { session, token } from "./api.js";
import { h } from "./dom.js";
import { freshness } from "./freshness.js";
import { icon } from "./icons.js";
import { to } from "./parts.js";
import { setting } from "./storage.js";

const SECTIONS = { "": "Overview", jobs: "Jobs", errors: "Errors", lines: "Lines", nodes: "Nodes", schedules: "Schedules", actions: "Actions" };
const theme = setting("localStorage", "theme");

function applyTheme() {
  document.documentElement.dataset.theme = theme.get() ?? "system";
}

function switchTheme() {
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  theme.set(theme.get() === other ? null : other);
  applyTheme();
}

function search(event) {
  event.preventDefault();
  const field = event.currentTarget.elements.search;
  const text = field.value.trim();
  const id = text.match(/^#(\d+)$/)?.[1];
  if (text) location.hash = id ? to("job", { id }) : to("search", { text });
  field.value = "";
}

function signOut() {
  token.set(null);
  location.reload();
}

export function shell(section, content) {
  return h("div.shell", { "data-key": "shell" },
    h("button.skip", { onclick: () => document.querySelector("main").focus() }, "Skip to the content"),
    h("a.brand", { href: to("") }, h("img", { src: "ui/icon.svg", alt: "" }), h("span", {}, "inturn")),
    h("nav.sections", { "aria-label": "Sections" }, Object.entries(SECTIONS).map(([page, label]) =>
      h("a", { href: to(page), "aria-current": page === section && "page" }, icon(page || "overview"), label))),
    h("div.top", {},
      h("form.search", { role: "search", onsubmit: search },
        icon("search"),
        h("input", { name: "search", placeholder: "Id, object, group or payload", "aria-label": "Search", autocomplete: "off", autocapitalize: "off" }),
        h("kbd.wide", {}, "/")),
      freshness(),
      h("button.quiet", { "aria-label": "Switch between light and dark", onclick: switchTheme }, icon("theme")),
      session.admin && h("a.admin", { href: session.admin, "aria-label": "Admin" }, icon("leave"), h("span.wide", {}, "Admin")),
      session.name !== "anonymous" && h("span.who.wide", {}, session.name),
      session.name !== null && !session.mayOperate && h("span.badge", { "data-state": "read only" }, "read only"),
      token.get() && h("button.quiet", { "data-key": "out", "aria-label": "Sign out", title: "Sign out", onclick: signOut }, icon("leave"))),
    h("main", { tabindex: -1 }, content));
}

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, select")) return;
  event.preventDefault();
  document.querySelector("input[name=search]")?.focus();
});

applyTheme();
