// Builds elements and updates them in place. Strings only ever become text, never markup.

import { visible } from "./format.js";

const SVG = "http://www.w3.org/2000/svg";

function build(element, classes, attributes, children) {
  element.handlers = {};
  const all = [...classes, attributes.class].filter(Boolean).join(" ");
  for (const [name, value] of Object.entries({ ...attributes, class: all || null })) {
    if (name.startsWith("on")) element[name] = element.handlers[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) element.append(typeof child === "string" ? visible(child) : child);
  }
  return element;
}

/** An HTML element from "tag.class.class". `data-key` gives it an identity across updates. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, attributes, children);
}

export function svg(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS(SVG, tag), classes, attributes, children);
}

/** Makes `parent` hold `children`, and keeps focus, selections, scrolling and typed text. */
export function render(parent, ...children) {
  const focused = document.activeElement;
  patchChildren(parent, h("div", {}, children));
  if (focused?.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

function patchChildren(parent, wanted) {
  const spare = new Map();
  for (const node of parent.childNodes) {
    if (!spare.has(identity(node))) spare.set(identity(node), []);
    spare.get(identity(node)).push(node);
  }
  const nodes = [...wanted.childNodes].map((next) => {
    const old = spare.get(identity(next))?.shift();
    return old ? patch(old, next) : next;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();
  nodes.forEach((node, index) => {
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index] ?? null);
  });
}

function patch(old, next) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== next.data) old.data = next.data;
    return old;
  }
  // A field keeps what was typed into it, until the page gives it another value.
  const isReset = old.matches("input, select") && old.getAttribute("value") !== next.getAttribute("value");
  for (const name of old.getAttributeNames()) {
    if (!next.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (old.getAttribute(name) !== value && name !== "open") old.setAttribute(name, value);
  }
  for (const name of Object.keys({ ...old.handlers, ...next.handlers })) old[name] = next.handlers[name];
  old.handlers = next.handlers;
  patchChildren(old, next);
  if (isReset) old.value = next.getAttribute("value") ?? "";
  return old;
}

/** Asks the main loop to draw again from its data. Not at once: drawing can itself fire a blur. */
export const redraw = () => queueMicrotask(() => dispatchEvent(new Event("redraw")));

/** Asks the main loop to read its data again now. */
export const reload = () => dispatchEvent(new Event("reload"));
