// Line icons on a grid of 24.

import { svg } from "./dom.js";

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  overview: "M3 12h4l3-8 4 16 3-8h4",
  jobs: "M9 6h11M9 12h11M9 18h11M4.5 6h.01M4.5 12h.01M4.5 18h.01",
  lines: `${circle(4, 12, 1.5)}${circle(10, 12, 1.5)}${circle(18, 12, 3.5)}`,
  errors: `${circle(12, 12, 9)}M12 7.5v5M12 16h.01`,
  nodes: "M4 4h16v7H4zM4 13h16v7H4zM8 7.5h.01M8 16.5h.01",
  schedules: `${circle(12, 12, 9)}M12 7v5l3 2`,
  actions: "M6 3h12v18H6zM9.5 8h5M9.5 12h5M9.5 16h2",
  retry: "M20 12a8 8 0 1 1-2.6-5.9L20 8.5M20 3.5v5h-5",
  cancel: "M6 6l12 12M18 6L6 18",
  pause: "M9 5v14M15 5v14",
  resume: "M8 5l11 7-11 7z",
  warning: "M12 4l9 16H3zM12 10v4M12 17h.01",
  search: `${circle(11, 11, 6.5)}M16 16l4.5 4.5`,
  theme: "M20 14.5A8.5 8.5 0 1 1 9.5 4a7 7 0 0 0 10.5 10.5z",
  leave: "M10 4H5v16h5M15 8l4 4-4 4M9 12h10",
};

export const icon = (name) => svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
