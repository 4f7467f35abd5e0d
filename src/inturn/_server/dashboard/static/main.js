// Chooses the page from the URL, and keeps it up to date while the tab is in view.

import { Problem, openSession, readAt, session } from "./api.js";
import { h, render } from "./dom.js";
import { updates } from "./freshness.js";
import * as actions from "./page-actions.js";
import * as errors from "./page-errors.js";
import * as group from "./page-group.js";
import * as job from "./page-job.js";
import * as jobs from "./page-jobs.js";
import * as lines from "./page-lines.js";
import * as nodes from "./page-nodes.js";
import * as object from "./page-object.js";
import * as overview from "./page-overview.js";
import * as schedules from "./page-schedules.js";
import * as search from "./page-search.js";
import { card, empty, notice, to } from "./parts.js";
import { isScanning } from "./scan.js";
import { shell } from "./shell.js";
import { goToLogin, signIn, signedIn } from "./sign-in.js";
import { currentVisit, enter } from "./visits.js";

const PAGES = new Map(Object.entries({ "": overview, jobs, job, errors, search, group, lines, object, nodes, schedules, actions }));
const PAUSE_MS = [1500, 15_000];
// The pause is this many times as long as the reads took, so that a slow database is asked less.
const REST = 30;

let shown = null; // The page in view has { visit, name, page, parameters, data, problem }.
let timer = null;
let reads = 0;
let lastTookMs = 0;

function route() {
  const [, path, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  const name = PAGES.has(path) ? path : "";
  return { visit: currentVisit(), name, page: PAGES.get(name), parameters: Object.fromEntries(new URLSearchParams(query)) };
}

const isDenied = (problem) => problem?.status === 401 || problem?.status === 403;
const isPassing = (problem) => problem?.status === 0 || problem?.status >= 500;

function content({ page, parameters, data, problem }) {
  if (data) return [problem && notice("warn", `${problem.message} This is the last that was read.`), page.view(data, parameters)];
  const advice = isPassing(problem) ? "This page keeps trying." : h("a", { href: to("") }, "Go to the overview");
  return card(null, empty("warning", problem.status === 404 ? "Not found" : "This cannot be shown", problem.message, advice));
}

function draw() {
  if (!shown) return;
  const { name, page, parameters, problem } = shown;
  const app = document.getElementById("app");
  document.title = `${isDenied(problem) ? "Sign in" : page.title(parameters)} · inturn`;
  if (isDenied(problem)) render(app, signIn(problem));
  else render(app, shell(page.section ?? name, h("div.stack", { "data-key": name }, content(shown))));
}

async function read(event) {
  clearTimeout(timer);
  const [mine, started, next] = [++reads, performance.now(), route()];
  if (event) next.visit.memory = {};
  try {
    if (session.name === null) await openSession();
    next.data = await next.page.load(next.parameters, next.visit.memory);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    next.problem = error;
    if (isPassing(error) && shown?.visit === next.visit) next.data = shown.data;
  }
  if (mine !== reads) return;
  const moved = shown !== null && shown.name !== next.name;
  if (next.problem?.wants === "login") goToLogin();
  else if (next.data) signedIn();
  if (!next.problem || !next.data) updates.readAt = next.data ? readAt(next.data) : null;
  updates.failed = Boolean(next.problem) && ![400, 404].includes(next.problem.status);
  shown = next;
  document.body.classList.remove("loading");
  enter(next.visit, draw);
  if (moved) document.querySelector("main").focus({ preventScroll: true });
  if (isDenied(next.problem)) session.name = null;
  // What somebody has just done takes effect over the next moments, so look again soon.
  const tookMs = performance.now() - started;
  const restMs = event || updates.failed ? 0 : REST * Math.min(tookMs, lastTookMs); // One slow read may have been an outage.
  lastTookMs = tookMs;
  timer = setTimeout(update, goesOn() ? 0 : Math.min(Math.max(PAUSE_MS[0], restMs), PAUSE_MS[1]));
}

const goesOn = () => shown !== null && !shown.problem && isScanning(shown.visit.memory);

function update() {
  if ((updates.live || goesOn()) && !document.hidden && !isDenied(shown?.problem)) read();
}

addEventListener("hashchange", () => {
  document.body.classList.add("loading");
  read();
});
addEventListener("reload", read);
addEventListener("redraw", draw);
document.addEventListener("visibilitychange", update);
read();
