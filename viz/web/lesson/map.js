// The strip under each step that says where in the model it is.

import { t } from "../core/captions.js";
import { div, h, span } from "../core/dom.js";
import { button } from "../draw/controls.js";

// The parts that a step is about. A step that is not listed goes on with those of the one before.
/** @type {Record<string, string[]>} */
const PLACES = {
  pieces: ["embedding"],
  qkv: ["self"],
  shuffle: ["position"],
  residual: ["norm"],
  "feed-forward": ["encoder-feed", "decoder-feed"],
  mask: ["masked"],
  cross: ["cross"],
  "three-kinds": ["self", "masked", "cross"],
  "cross-quiz": ["cross"],
  logits: ["softmax"],
  "teacher-forcing": ["masked", "softmax"],
  explanations: ["self", "masked", "cross"],
  "one-stack": [],
  template: ["embedding"],
  "next-token": ["softmax"],
  cache: ["masked"],
  "rotary-pencil": ["rotary"],
  "pre-norm": ["rms"],
  gated: ["decoder-feed"],
  stream: ["rms", "masked", "decoder-feed"],
  "first-token": ["masked"],
};

/** @param {string[]} soFar the steps up to and including the one on show */
export const litParts = (soFar) => PLACES[soFar.findLast((step) => step in PLACES) ?? ""] ?? [];

/**
 * The path through the model. Each part leads to the step that explains it.
 * @param {string[]} soFar
 * @param {(step: string) => void} go
 */
export function youAreHere(soFar, go) {
  const lit = litParts(soFar);
  /**
   * @param {string} id
   * @param {string} step
   */
  const part = (id, step) =>
    button(t(`part.${id.replace(/^(en|de)coder-/, "")}`), () => go(step), {
      class: lit.includes(id) ? "lit" : "",
      "data-key": id,
      "aria-current": lit.includes(id) ? "location" : null,
    });
  const arrow = () => span("flow-arrow", "→");
  /**
   * @param {string} name
   * @param {Child[]} parts
   */
  const stack = (name, ...parts) => [
    arrow(),
    div("map-stack", span("quiet", t(`part.${name}`)), parts),
  ];
  const paper = () => [
    part("embedding", "pieces"),
    part("position", "shuffle"),
    stack(
      "encoder",
      part("self", "qkv"),
      part("norm", "residual"),
      part("encoder-feed", "feed-forward"),
    ),
    stack(
      "decoder",
      part("masked", "mask"),
      part("cross", "cross"),
      part("decoder-feed", "feed-forward"),
    ),
    arrow(),
    part("softmax", "logits"),
  ];
  const chat = () => [
    part("embedding", "template"),
    stack(
      "decoder",
      part("rms", "pre-norm"),
      part("rotary", "rotary-pencil"),
      part("masked", "cache"),
      part("decoder-feed", "gated"),
    ),
    arrow(),
    part("softmax", "temperature"),
  ];
  const [name, path] = soFar.includes("one-stack") ? ["one-stack", chat] : ["two-stacks", paper];
  return h("nav", { class: `map ${name}`, "aria-label": t("map") }, path());
}
