// What Explore and Decode keep in a link. The names and spellings are a promise: see docs/links.md.

import {
  among,
  field,
  flag,
  index,
  list,
  number,
  ofText,
  oneOf,
  parseIndex,
  parseKind,
  words,
} from "../core/fields.js";

export const SPEEDS = [0.5, 1, 2, 4];

export const VIEW_FIELDS = {
  kind: field(/** @type {Kind | null} */ (null), parseKind),
  layer: index(),
  head: field(/** @type {number | "mean" | null} */ (null), (text) =>
    text === "mean" ? text : parseIndex(text),
  ),
  token: ofText(index()),
  key: ofText(index()),
  view: oneOf("heatmap", "lines", "qkv", "positions", "text"),
  overlay: list(parseIndex),
  merge: flag(),
  hide: flag(),
  hide_first: flag(),
  hide_template: flag(),
  colour: oneOf("weights", "value", "rollout"),
  sort: words(),
  step: ofText(index()),
  picture: oneOf("flow", "matrices"),
  bar_temperature: number(1, 0.1, 3), // as in viz/flow.py
  speed: field(1, among(SPEEDS)),
};
