// The switch that says how old the page's data is. It is green only while that is fresh.

import { h, redraw, reload, render } from "./dom.js";
import { span } from "./format.js";

const FRESH_MS = 5000;

export const updates = { live: true, readAt: null, failed: false };

function switchLive() {
  updates.live = !updates.live;
  (updates.live ? reload : redraw)();
}

function liveSwitch() {
  const ageMs = updates.readAt === null ? 0 : Date.now() - updates.readAt;
  const age = ageMs > FRESH_MS && `${span(Math.floor(ageMs / 1000) * 1000)} old`;
  const state = !updates.live ? "Frozen" : updates.failed ? "Offline" : !age && "Live";
  return h("button.quiet.live", { "data-live": state, title: "Freeze or continue the updates", onclick: switchLive },
    [state, age].filter(Boolean).join(", "));
}

export const freshness = () => h("div.freshness", {}, liveSwitch());

// The data also grows older while a request hangs.
setInterval(() => document.querySelectorAll(".freshness").forEach((box) => render(box, liveSwitch())), 1000);
