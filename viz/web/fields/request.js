// What a link asks of the model. The names and spellings are a promise: see docs/links.md.

import {
  among,
  flag,
  list,
  number,
  ofText,
  oneOf,
  parseIndex,
  triples,
  words,
} from "../core/fields.js";

// As in model/trace/request.py.
export const MAX_BEAMS = 8;
export const MAX_NEW_TOKENS = 256;

export const REQUEST_FIELDS = {
  chat: flag(),
  system: words(),
  languages: list((code) => code),
  ablate: triples(),
  block: ofText(triples()),
  off: list(among(["positions", "scaling", "causal"])),
  target: ofText(words()),
  forced: ofText(list(parseIndex)),
  vocab: ofText(words()),
  strategy: oneOf("greedy", "sample", "beam"),
  temperature: number(1, 0.01, 100),
  top_k: number(0, 0, 1e6, 1),
  top_p: number(1, 0.001, 1),
  seed: number(0, 0, 1e9, 1),
  beams: number(4, 1, MAX_BEAMS, 1),
  length: number(0, 0, MAX_NEW_TOKENS, 1), // 0: the usual number
  prompt_only: flag(),
};
