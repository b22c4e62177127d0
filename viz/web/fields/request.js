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

/** @type {Record<string, [number, number]>} the least and the most of each */
export const SEARCH_RANGES = {
  temperature: [0.01, 100],
  top_k: [0, 1e6],
  top_p: [0.001, 1],
  seed: [0, 1e9],
  beams: [1, MAX_BEAMS],
  max_new_tokens: [0, MAX_NEW_TOKENS],
};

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
  temperature: number(1, ...SEARCH_RANGES.temperature),
  top_k: number(0, ...SEARCH_RANGES.top_k, 1),
  top_p: number(1, ...SEARCH_RANGES.top_p),
  seed: number(0, ...SEARCH_RANGES.seed, 1),
  beams: number(4, ...SEARCH_RANGES.beams, 1),
  length: number(0, ...SEARCH_RANGES.max_new_tokens, 1), // 0: the usual number
  prompt_only: flag(),
};
