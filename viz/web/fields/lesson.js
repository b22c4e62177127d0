// What the lesson keeps in a link. The names and spellings are a promise: see docs/links.md.

import {
  among,
  field,
  flag,
  index,
  number,
  numbers,
  ofText,
  oneOf,
  words,
} from "../core/fields.js";

export const SHUFFLES = 4; // viz/export/lesson.py records this many; a test compares the two
export const PENCIL_LIMIT = 99;
// The pencil-and-paper example's Q, K and V, each three tokens by four numbers.
const PENCIL = [
  [1, 0, 2, 0, 0, 2, 0, 1, 1, 1, 1, 1],
  [0, 1, 1, 0, 2, 0, 1, 1, 0, 2, 0, 2],
  [4, 0, 0, 2, 0, 4, 2, 0, 2, 2, 0, 0],
];

export const LESSON_FIELDS = { at: words(), lang: oneOf("en", "zh", "ko"), present: flag() };

// Spelled "lesson.name", and only in the lesson's link.
export const LESSON_CONTROLS = {
  demo: ofText(flag()),
  widths: numbers([4, 4, 6], 1, 8, 1),
  doublings: number(0, -4, 4, 0.25),
  pencil: numbers(PENCIL.flat(), -PENCIL_LIMIT, PENCIL_LIMIT),
  pencil_tokens: number(2, 2, 3, 1),
  pencil_query: number(0, 0, 2, 1),
  ending: oneOf("tired", "wide"),
  heads: oneOf("one", "two", "all"),
  bert: flag(),
  positions: flag(),
  shuffle: number(0, 0, SHUFFLES - 1, 1),
  length: number(20, 4, 128, 1),
  width: number(512, 8, 512, 8),
  log_base: number(4, 1, 5, 0.25),
  layout: oneOf("interleaved", "concatenated"),
  dimension: index(),
  scheme: oneOf("sinusoidal", "learned", "relative", "rotary"),
  stage: oneOf("scores", "masked", "weights"),
  masked: flag(),
  reference: ofText(words()),
  run: ofText(index()),
  sinks: field(/** @type {Kind} */ ("cross"), among(/** @type {Kind[]} */ (["encoder", "cross"]))),
  temperature: number(1, 0.1, 3),
  top_k: number(3, 1, 50, 1),
  top_p: number(0.9, 0.05, 1),
  log_tokens: number(13, 6, 20, 1),
  sizes: numbers([30, 9, 3, 64], 1, 128, 1), // the chat model's; a test compares them
  window: number(4, 1, 16, 1),
  blocks: ofText(index()),
  query_at: index(),
  key_at: index(),
  shift: number(0, 0, 300, 1),
  phrase: words(),
  heads_off: field(8, among([2, 4, 8, 16])), // as in model/analysis/copying.py
};
