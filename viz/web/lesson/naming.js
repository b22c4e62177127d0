// How a step's text names things. It has no numbers or tokens of its own: each placeholder is
// read off the picture, so the text cannot name what the picture leaves out.

import { t } from "../core/captions.js";
import { div, h, span } from "../core/dom.js";

/**
 * A part of the picture, which the text can quote as {{name}}.
 * @param {string} name
 * @param {string | number} text
 */
export const shows = (name, text) => h("span", { "data-shows": name }, text);

/**
 * A caption whose values the text can quote.
 * @param {string} key
 * @param {Values} values
 * @param {Record<string, string>} [names] the text's names for them, if not the caption's
 * @returns {Child[]}
 */
export function says(key, values, names = {}) {
  const slots = Object.fromEntries(Object.keys(values).map((name) => [name, `{{${name}}}`]));
  return t(key, slots)
    .split(/\{\{(\w+)\}\}/)
    .map((part, i) => (i % 2 ? shows(names[part] ?? part, values[part]) : part));
}

/**
 * A labelled value.
 * @param {Child} label
 * @param {string} name
 * @param {string | number} value
 */
export const figure = (label, name, value) =>
  span("figure", span("quiet", label), " ", shows(name, value));

/** @param {Child[]} children */
export const figures = (...children) => div("figures", children);

/** @param {{layer: number, head?: number}} id */
export const headFigures = ({ layer, head }) => [
  figure(t("layer"), "layer", layer),
  head !== undefined && figure(t("head"), "head", head),
];

/** @param {Element} part */
const conditionOf = (part) =>
  part.getAttribute("data-if") ?? part.getAttribute("data-unless") ?? "";

/**
 * Drop the words whose condition fails, and any paragraph that this empties.
 * @param {HTMLElement} text
 * @param {Record<string, boolean>} conditions
 */
export function applyConditions(text, conditions) {
  for (const part of text.querySelectorAll("[data-if], [data-unless]")) {
    const name = conditionOf(part);
    if (!(name in conditions)) throw new TypeError(`The step does not decide ${name}`);
    if (conditions[name] !== part.hasAttribute("data-if")) part.remove();
  }
  for (const paragraph of text.querySelectorAll("p")) {
    if (!paragraph.textContent?.trim() && !paragraph.querySelector("[data-fact]")) {
      paragraph.remove();
    }
  }
}

/**
 * Fill the text's placeholders from the picture, and light what they quote.
 * @param {HTMLElement} text
 * @param {HTMLElement} picture
 */
export function quote(text, picture) {
  for (const slot of text.querySelectorAll("b[data-fact]")) {
    const name = slot.getAttribute("data-fact");
    const source = picture.querySelector(`[data-shows="${name}"]`);
    if (!source) throw new TypeError(`The text names ${name}, which the picture does not show`);
    slot.textContent = source.textContent;
    source.classList.add("named");
  }
}

/**
 * The text while its picture is on its way: gaps for the values, and nothing that is undecided.
 * @param {HTMLElement} text
 * @param {Record<string, boolean>} conditions
 */
export function leaveGaps(text, conditions) {
  for (const part of text.querySelectorAll("[data-if], [data-unless]")) {
    if (!(conditionOf(part) in conditions)) part.remove();
  }
  for (const slot of text.querySelectorAll("b[data-fact]")) slot.replaceWith(span("gap", "…"));
  applyConditions(text, conditions);
  text.querySelector("blockquote")?.remove(); // there is nothing to try yet
}

/**
 * Pointing at a placeholder in the text rings its place in the picture.
 * @param {HTMLElement} text
 * @param {HTMLElement} picture
 */
export function linkByPointer(text, picture) {
  const ring = (/** @type {EventTarget | null} */ target) => {
    const name = target instanceof Element && target.getAttribute("data-fact");
    for (const each of picture.querySelectorAll(".named")) {
      each.classList.toggle("ringed", each.getAttribute("data-shows") === name);
    }
  };
  text.addEventListener("pointerover", ({ target }) => ring(target));
  text.addEventListener("mouseleave", () => ring(null));
}

/**
 * Keep only the paragraphs that stand without a picture.
 * @param {HTMLElement} text
 */
export function keepToTheIdea(text) {
  for (const part of text.querySelectorAll("blockquote, p:has([data-fact], [data-if])")) {
    part.remove();
  }
}
