// The lesson's choices. docs/links.md promises the names that have no dot.

import {
  among,
  field,
  flag,
  index,
  lasting,
  number,
  numbers,
  of,
  oneOf,
  shownIf,
  typed,
  words,
} from "../core/fields.js";
import { HEADS_OFF, LANGUAGES, SHUFFLES } from "../generated/limits.js";
import { BARE, DECODE } from "./views.js";

/** @type {[string, string][]} */
export const LANGUAGE_NAMES = [
  ["en", "English"],
  ["zh", "简体中文"],
  ["ko", "한국어"],
];

export const PENCIL_LIMIT = 99;
// The pencil-and-paper example's Q, K and V, each three tokens by four numbers.
const PENCIL = [
  [1, 0, 2, 0, 0, 2, 0, 1, 1, 1, 1, 1],
  [0, 1, 1, 0, 2, 0, 1, 1, 0, 2, 0, 2],
  [4, 0, 0, 2, 0, 4, 2, 0, 2, 2, 0, 0],
];

const CHAPTER = "lesson.chapter";

/**
 * What the reader types is kept, and is in the link of the steps that show it.
 * @type {<T>(base: import("../core/fields.js").Field<T>, ...steps: string[]) => typeof base}
 */
const typedAt = (base, ...steps) => shownIf(lasting(base), ({ at }) => steps.includes(at));

export const LESSON = {
  at: words(),
  lang: lasting(oneOf(...LANGUAGES)),
  present: lasting(flag()),
  bare: BARE,
  speed: DECODE.speed,
  [CHAPTER]: shownIf(index(), () => false), // set on entering a chapter; a link has `at`
  // With none of these chosen, each step opens where its point shows best.
  layer: of(DECODE.layer, CHAPTER, "lesson.bert"),
  head: of(DECODE.head, CHAPTER),
  token: of(index(), "text", CHAPTER, "lesson.demo"),
  step: of(index(), "text", CHAPTER),
  bar_temperature: of(DECODE.bar_temperature, "at"),
  "lesson.cut": of(index(), "at"),
  "lesson.sense": of(number(1, 0, 1, 1), "at"),
  "lesson.demo": of(oneOf("", "0", "1"), "text", CHAPTER), // unchosen, a lone word gives way to it
  "lesson.widths": of(numbers([4, 4, 6], 1, 8, 1), "at"),
  "lesson.doublings": of(number(0, -4, 4, 0.25), "at"),
  "lesson.pencil": typedAt(numbers(PENCIL.flat(), -PENCIL_LIMIT, PENCIL_LIMIT), "pencil"),
  "lesson.pencil_tokens": of(number(2, 2, 3, 1), "at"),
  "lesson.pencil_query": of(number(0, 0, 2, 1), "at"),
  "lesson.shown": of(flag(), "text", "at", "step", "lesson.pencil_tokens", "lesson.pencil_query"),
  "lesson.ending": of(oneOf("tired", "wide"), "at"),
  "lesson.heads": of(oneOf("one", "two", "all"), "at"),
  "lesson.bert": of(flag(), "at"),
  "lesson.positions": of(flag(), "at"),
  "lesson.shuffle": of(number(0, 0, SHUFFLES - 1, 1), "at"),
  "lesson.length": of(number(20, 4, 128, 1), "at"),
  "lesson.width": of(number(512, 8, 512, 8), "at"),
  "lesson.log_base": of(number(4, 1, 5, 0.25), "at"),
  "lesson.layout": of(oneOf("interleaved", "concatenated"), "at"),
  "lesson.dimension": of(index(), "at"),
  "lesson.scheme": of(oneOf("sinusoidal", "learned", "relative", "rotary"), "at"),
  "lesson.stage": of(oneOf("scores", "masked", "weights"), "at"),
  "lesson.masked": of(flag(), "at"),
  "lesson.reference": typedAt(of(typed(), "text"), "teacher-forcing", "training-quiz"),
  "lesson.run": of(index(), "text", "at"),
  "lesson.temperature": of(number(1, 0.1, 3), "at"),
  "lesson.top_k": of(number(3, 1, 50, 1), "at"),
  "lesson.top_p": of(number(0.9, 0.05, 1), "at"),
  "lesson.log_tokens": of(number(11, 6, 20, 1), "at"),
  "lesson.sizes": of(numbers([30, 9, 3, 64], 1, 512, 1), "at"), // the chat model's; a test compares them
  "lesson.window": of(number(4, 1, 16, 1), "at"),
  "lesson.blocks": of(index(), "text", "at"),
  "lesson.query_at": of(index(), "at"),
  "lesson.key_at": of(index(), "at"),
  "lesson.shift": of(number(0, 0, 300, 1), "at"),
  "lesson.phrase": typedAt(typed(), "previous-token", "induction", "knock-out", "copying-quiz"),
  "lesson.heads_off": of(field(0, among(HEADS_OFF)), "at"),
};
