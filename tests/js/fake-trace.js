// A small Trace with no server: a causal model of two layers, numbered 1 and 3.

import { readFileSync } from "node:fs";

import { useLanguage } from "../../viz/web/core/captions.js";
import { matrix } from "../../viz/web/core/math.js";
import { Trace } from "../../viz/web/core/trace.js";
import { randomMatrix } from "./numbers.js";

const text = readFileSync(new URL("../../viz/lesson/en/captions.md", import.meta.url), "utf8");
const captions = [...text.matchAll(/^- `(.+?)`: (.+)$/gm)].map((found) => found.slice(1));
await useLanguage({ ask: async () => ({ header: Object.fromEntries(captions) }) }, "en");

/** A piece with no space in front continues a word, and one in angle brackets is special. */
export const tokensOf = (...pieces) =>
  pieces.map((piece, id) => ({
    id,
    label: piece.trim(),
    text: piece,
    continues: id > 0 && /^[a-z]/.test(piece),
    special: piece.startsWith("<"),
    template: piece === " user",
  }));

export const TOKENS = tokensOf("<s>", " user", " un", "help", "ful", " cats", " purr", "ed");

export function fakeTrace({ layer = {}, scores = {}, ...header } = {}) {
  const size = TOKENS.length;
  const arrays = new Map([["decoder/1/mask", matrix(size, size, (r, c) => Number(c <= r))]]);
  const byLayer = {};
  for (const number of [1, 3]) {
    const plain = { kvHeads: 2, scale: 0.5, softCap: null, sinks: null, module: "", tokens: null };
    byLayer[number] = { heads: 2, mask: 1, bias: null, sinkKeys: [0], ...plain, ...layer };
    for (const name of [0, 1].map((head) => `decoder/${number}/${head}`)) {
      for (const part of "qkv") {
        arrays.set(`${name}/${part}`, randomMatrix(size, 4, arrays.size, 2));
      }
      arrays.set(
        `${name}/norms`,
        matrix(1, size, (_, c) => 1 + ((c * arrays.size) % 5)),
      );
    }
  }
  const decoder = {
    ...{ layers: 2, numbers: [1, 3], heads: 2, width: 4, queries: TOKENS, keys: TOKENS },
    ...{ reads: null, hasNorms: true, byLayer, scores },
  };
  const usual = {
    ...{ request: {}, hidden: {}, steps: [], predicted: [], encoder: null, decoder: null },
    ...{ kinds: { decoder }, opening: { kind: "decoder", layer: 3, head: 0 } },
  };
  return new Trace(null, null, { header: { ...usual, ...header }, arrays });
}
