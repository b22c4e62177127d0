// What the Lab and Train keep in a link. The names and spellings are a promise: see docs/links.md.

import {
  among,
  field,
  flag,
  index,
  number,
  ofText,
  oneOf,
  triples,
  words,
} from "../core/fields.js";

export const LAB_FIELDS = {
  tool: oneOf("", "find", "break", "sweep", "steer", "compare"),
  method: oneOf("zero", "patch", "direct"),
  answer: words(),
  against: words(),
  other: words(),
  text2: words(),
  model2: words(),
  head2: triples(),
  key2: ofText(index()),
  run: words(),
  run2: words(),
};

// Spelled "lab.name" and "train.name", and only in that page's link.
export const LAB_CONTROLS = {
  built_in: flag(),
  many: flag(),
  lines: words(),
  line: index(),
  share: words(),
};
export const TRAIN_CONTROLS = {
  task: oneOf("reverse", "copy", "sort"),
  heads: field(2, among([1, 2, 4, 8])),
  layers: number(1, 1, 3, 1),
  positions: flag(true),
  moment: index(),
  layer: index(),
  head: index(),
};
