// The choices of the Lab's tools and of Train. docs/links.md promises the names that have no dot.

import {
  among,
  field,
  flag,
  index,
  lasting,
  number,
  of,
  oneOf,
  shownIf,
  triples,
  typed,
  words,
} from "../core/fields.js";
import { REQUEST } from "./request.js";
import { DECODE, EXPLORE } from "./views.js";

const { kind, layer, head, token, key } = EXPLORE;
const LAB = { tool: oneOf("", "find", "break", "sweep", "steer", "compare"), ...REQUEST };

/**
 * A head that is picked from a ranking belongs to whatever the ranking depends on.
 * @param {string[]} owners
 */
const ranked = (...owners) => ({ layer: of(layer, ...owners), head: of(head, ...owners) });

const FIND = {
  kind: of(kind),
  ...ranked("text", "kind", "token", "key", "sort", "lab.built_in", "lab.many", "lab.lines"),
  token: of(index(), "text", "kind"),
  key: of(index(), "text"),
  sort: words(),
  "lab.built_in": flag(),
  "lab.many": flag(),
  "lab.lines": shownIf(lasting(typed()), (state) => state["lab.many"] && state.key === null),
  "lab.line": of(index(), "lab.lines", "kind", "layer", "head"),
  "lab.share": of(words(), "model", "lab.many"),
};
const EFFECTS = {
  kind: of(kind, "text"),
  ...ranked("text", "method", "answer", "against", "other", "step"),
  method: of(oneOf("zero", "patch", "direct"), "other"),
  step: of(index(), "text", "target", "forced", "off", "block", "strategy"),
  answer: of(typed(), "text"),
  against: of(typed(), "text"),
  other: shownIf(of(typed(), "text"), (state) => state.method === "patch"),
};
const COMPARE = {
  ...{ kind, layer, head },
  token: of(index(), "text", "kind"),
  key: of(index(), "text", "kind"),
  key2: of(index(), "text", "kind"),
  text2: typed(),
  model2: words(),
  head2: triples(),
};

/** @typedef {typeof LAB & typeof FIND & typeof EFFECTS & typeof COMPARE} LabFields */

export const LAB_PLACES = {
  lab: LAB,
  find: { ...LAB, ...FIND },
  break: { ...LAB, kind, token, key },
  sweep: { ...LAB, ...EFFECTS }, // its name in links
  steer: { ...LAB, step: DECODE.step },
  compare: { ...LAB, ...COMPARE },
};

export const TRAIN = {
  run: lasting(words()),
  run2: lasting(words()),
  "train.task": oneOf("reverse", "copy", "sort"),
  "train.heads": field(2, among([1, 2, 4, 8])),
  "train.layers": number(1, 1, 3, 1),
  "train.positions": flag(true),
  "train.moment": of(index(), "run"),
  "train.layer": of(index(), "run"),
  "train.head": of(index(), "run"),
};
