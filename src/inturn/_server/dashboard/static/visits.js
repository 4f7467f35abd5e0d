// What each entry of the browser's history keeps, so that Back leads to the same place.

const KEPT = 30;
const visits = new Map();
let inView = null;

history.scrollRestoration = "manual"; // The browser would scroll before the page has been read.

/** A page may keep in `memory` whatever it would be slow to read again. */
export function currentVisit() {
  if (!history.state) history.replaceState(Math.random(), "");
  if (!visits.has(history.state)) visits.set(history.state, { top: 0, memory: {} });
  if (visits.size > KEPT) visits.delete([...visits.keys()].find((key) => key !== history.state));
  return visits.get(history.state);
}

/** Draws a visit's page, and scrolls to where it was left. */
export function enter(visit, draw) {
  if (inView) inView.top = scrollY;
  draw();
  if (inView !== visit) scrollTo(0, visit.top);
  inView = visit;
}
