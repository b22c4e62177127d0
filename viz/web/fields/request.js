// The choices that change what the model is asked. docs/links.md promises their names and spellings.

import {
  among,
  field,
  flag,
  lasting,
  list,
  number,
  of,
  oneOf,
  parseIndex,
  shownIf,
  triples,
  typed,
} from "../core/fields.js";
import { SEARCH_LIMITS } from "../generated/limits.js";

/**
 * A number in the range that the server accepts.
 * @type {(name: keyof SEARCH_LIMITS, initial: number, step?: number) => ReturnType<typeof number>}
 */
const limited = (name, initial, step) =>
  number(initial, SEARCH_LIMITS[name].min, SEARCH_LIMITS[name].max, step);

/** @type {<T>(base: import("../core/fields.js").Field<T>, ...owners: string[]) => typeof base} */
const ofModel = (base, ...owners) => lasting(of(base, "model", ...owners));

/** @typedef {[message: string, reply: string]} Turn */

/**
 * @param {string} text
 * @returns {Turn[] | undefined}
 */
function parseTurns(text) {
  const isTurn = (/** @type {unknown} */ turn) =>
    Array.isArray(turn) && turn.length === 2 && turn.every((said) => typeof said === "string");
  try {
    const turns = JSON.parse(text);
    return turns.every(isTurn) ? turns : undefined;
  } catch {
    return undefined;
  }
}

// What came before a message belongs to it alone, and outlasts a change of model or system prompt.
const TURNS = {
  ...field(/** @type {Turn[]} */ ([]), parseTurns, JSON.stringify),
  owners: ["text"],
};

const SWITCHES = {
  ablate: ofModel(triples()),
  block: ofModel(triples(), "text"),
  off: ofModel(list(among(["positions", "scaling", "causal"]))),
  target: ofModel(typed(), "text"),
  forced: ofModel(list(parseIndex), "text", "target"),
  strategy: ofModel(oneOf("greedy", "sample", "beam")),
  temperature: ofModel(limited("temperature", 1)),
  top_k: ofModel(limited("top_k", 0, 1)),
  top_p: ofModel(limited("top_p", 1)),
  seed: ofModel(limited("seed", 0, 1)),
  beams: ofModel(limited("beams", 4, 1)),
};

export const REQUEST = {
  chat: ofModel(flag()),
  system: shownIf(lasting(typed()), (state) => state.chat),
  turns: shownIf(lasting(TURNS), (state) => state.chat),
  languages: ofModel(list((code) => code)),
  ...SWITCHES,
  length: ofModel(limited("max_new_tokens", 0, 1)), // 0: the usual number
  prompt_only: ofModel(flag()),
};

/** The choices that leave the model unbroken and unsteered. */
export const INTACT = Object.fromEntries(
  Object.entries(SWITCHES).map(([name, { initial }]) => [name, initial]),
);
