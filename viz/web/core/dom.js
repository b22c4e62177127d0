// Building elements. Strings always become text nodes, so users' text is never markup.

import { listen, onPage, patchChildren, twinOf } from "./patch-dom.js";

export const SVG = "http://www.w3.org/2000/svg";

/**
 * @param {Child[]} children
 * @returns {(Node | string)[]}
 */
function nodes(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return nodes(child);
    if (child === null || child === undefined || child === false) return [];
    return [typeof child === "number" ? String(child) : child];
  });
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, any>} attributes
 * @param {Child[]} children
 */
function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined) continue;
    if (name.startsWith("on")) listen(element, name.slice(2), value);
    else if (name.startsWith("aria-") || typeof value !== "boolean") {
      element.setAttribute(name, String(value));
    } else element.toggleAttribute(name, value);
  }
  element.append(...nodes(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Record<string, any>} [attributes]
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} T
 * @param {T} tag
 * @param {Record<string, any>} [attributes]
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return furnish(document.createElementNS(SVG, tag), attributes, children);
}

/**
 * @param {string} className
 * @param {Child[]} children
 */
export const div = (className, ...children) => h("div", { class: className }, ...children);

/**
 * @param {string} className
 * @param {Child[]} children
 */
export const span = (className, ...children) => h("span", { class: className }, ...children);

/** @param {Child[]} children */
export const hint = (...children) => h("p", { class: "hint" }, ...children);

/**
 * @param {string} title
 * @param {Child} picture
 */
export const panel = (title, picture) => div("panel", h("h3", {}, title), picture);

/**
 * A box that scrolls, which a keyboard must be able to reach.
 * @param {string} label
 * @param {Child[]} children
 */
export const scroller = (label, ...children) =>
  h("div", { class: "scroller", tabindex: 0, role: "group", "aria-label": label }, ...children);

/**
 * Scroll a box, and nothing around it, until these elements are in view, or else the first is.
 * @param {Element} box
 * @param {Element[]} elements
 */
export function centre(box, ...elements) {
  const boxes = elements.map((element) => element.getBoundingClientRect());
  const top = Math.min(...boxes.map((each) => each.top));
  const bottom = Math.max(...boxes.map((each) => each.bottom));
  if (bottom - top > box.clientHeight && elements.length > 1) return centre(box, elements[0]);
  const frame = box.getBoundingClientRect();
  const margin = box.querySelector("thead")?.clientHeight ?? 0; // a table's head and foot stay put
  if (top >= frame.top + margin && bottom <= frame.bottom - margin) return;
  box.scrollTop += (top + bottom) / 2 - frame.top - box.clientHeight / 2;
}

/**
 * @param {string} message
 * @param {"note" | "error" | "calm"} [tone]
 */
export const notice = (message, tone = "note") =>
  h("p", { class: `notice ${tone}`, role: tone === "error" ? "alert" : "status" }, message);

/**
 * Replace an element's children. A control in use stays as it is, and any other that has the
 * focus passes it to the new control with the same data-key, label or text.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const [parent, fresh, active] = [onPage(element), nodes(children), document.activeElement];
  const hasFocus = active && active !== parent && parent.contains(active);
  const successor = hasFocus && twinOf(active, parent, fresh);
  patchChildren(parent, fresh);
  if (document.activeElement === active) return;
  if (successor instanceof HTMLElement || successor instanceof SVGElement) {
    successor.focus({ preventScroll: true });
  }
}

/** @type {WeakMap<Element, string>} */
const filledFor = new WeakMap();

/**
 * Redraw only when the inputs differ. That is quicker, and leaves an open menu open.
 * @param {Element} parent
 * @param {unknown[]} inputs
 * @param {() => Child} content
 */
export function fillOnChange(parent, inputs, content) {
  const signature = JSON.stringify(inputs);
  if (filledFor.get(parent) !== signature) fill(parent, content());
  filledFor.set(parent, signature);
}

/**
 * Whether a key press belongs to the control that has focus.
 * @param {KeyboardEvent} event
 */
export function isForControl(event) {
  const { target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return true;
  if (!(target instanceof Element)) return false;
  if (/^Arrow(Up|Down)$/.test(event.key) && target.matches(".scroller")) return true;
  if (event.key === " " && target.closest("a, [type=range]")) return false; // they ignore Space
  const presses = event.key === " " || event.key === "Enter";
  return !!target.closest(
    presses
      ? "input, select, textarea, button, a, summary"
      : "input:not([type=checkbox]), select, textarea, dialog",
  );
}

const ruler = globalThis.document?.createElement("canvas").getContext("2d");

/**
 * @param {string} text
 * @param {string} font a CSS font shorthand
 */
export function textWidth(text, font) {
  if (!ruler) return text.length * 8;
  ruler.font = font;
  return ruler.measureText(text).width;
}

/**
 * The element's font size in pixels, which pictures scale with.
 * @param {Element} element
 */
export const em = (element) => parseFloat(getComputedStyle(element).fontSize) || 16;

/**
 * The width that a picture may take. It is never 0, though the page may be left or hidden while a
 * picture waits for its numbers.
 * @param {Element} element
 */
export const widthOf = (element) => element.clientWidth || 600;

/** A page that is out of sight is never painted, so this waits 100 ms at most. */
export const afterPaint = () =>
  new Promise((resolve) => {
    requestAnimationFrame(() => setTimeout(resolve));
    setTimeout(resolve, 100);
  });

export const isTouch = () => matchMedia("(pointer: coarse)").matches;

export const prefersStillness = () => matchMedia("(prefers-reduced-motion: reduce)").matches;

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
