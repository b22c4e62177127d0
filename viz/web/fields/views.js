// The choices of Explore and Decode. docs/links.md promises their names and spellings.

import {
  among,
  field,
  flag,
  index,
  lasting,
  list,
  number,
  of,
  oneOf,
  parseIndex,
  parseKind,
  words,
} from "../core/fields.js";
import { TEMPERATURES } from "../generated/limits.js";

export const SPEEDS = [0.5, 1, 2, 4];

/** Only the picture and its own controls, for a frame in a slide or a course page. */
export const BARE = lasting(flag());

export const EXPLORE = {
  bare: BARE,
  kind: field(/** @type {Kind | null} */ (null), parseKind),
  layer: index(),
  head: field(/** @type {number | "mean" | null} */ (null), (text) =>
    text === "mean" ? text : parseIndex(text),
  ),
  token: of(index(), "text", "kind"),
  key: of(index(), "text", "kind", "token"),
  view: oneOf("heatmap", "lines", "qkv", "positions", "text"),
  overlay: list(parseIndex),
  merge: flag(),
  hide: flag(),
  hide_first: flag(),
  hide_template: flag(),
  colour: oneOf("weights", "value", "rollout"),
  sort: words(),
};

export const DECODE = {
  bare: BARE,
  layer: EXPLORE.layer,
  head: EXPLORE.head,
  token: EXPLORE.token,
  hide_first: EXPLORE.hide_first,
  hide_template: EXPLORE.hide_template,
  step: of(index(), "text"),
  picture: oneOf("flow", "matrices"),
  bar_temperature: number(1, TEMPERATURES.min, TEMPERATURES.max),
  speed: lasting(field(1, among(SPEEDS))),
};
