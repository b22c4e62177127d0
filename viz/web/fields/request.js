// What a link asks of the model. The names and spellings are a promise: see docs/links.md.

import { among, list, number, ofText, oneOf, parseIndex, triples, words } from "../core/fields.js";

export const REQUEST_FIELDS = {
  ablate: triples(),
  block: ofText(triples()),
  off: list(among(["positions", "scaling", "causal"])),
  target: ofText(words()),
  forced: ofText(list(parseIndex)),
  strategy: oneOf("greedy", "sample", "beam"),
  temperature: number(1, 0.01, 100),
  top_k: number(0, 0, 1e6, 1),
  top_p: number(1, 0.001, 1),
  seed: number(0, 0, 1e9, 1),
  beams: number(4, 1, 8, 1),
  length: number(0, 0, 256, 1),
};
