// Every choice made in the browser, and its spelling in a link.
// The names and spellings are a promise: see docs/using.md.

import {
  among,
  field,
  flag,
  index,
  list,
  number,
  numbers,
  oneOf,
  parseIndex,
  parseKind,
  triples,
  words,
} from "./fields.js";

export const SPEEDS = [0.5, 1, 2, 4];
export const SHUFFLES = 4; // viz/export/lesson.py records this many
// The pencil-and-paper example's Q, K and V, each three tokens by four numbers.
const PENCIL = [
  [1, 0, 2, 0, 0, 2, 0, 1, 1, 1, 1, 1],
  [0, 1, 1, 0, 2, 0, 1, 1, 0, 2, 0, 2],
  [4, 0, 0, 2, 0, 4, 2, 0, 2, 2, 0, 0],
];

const FIELDS = {
  kind: field(/** @type {Kind | null} */ (null), parseKind),
  layer: index(),
  head: field(/** @type {number | "mean" | null} */ (null), (text) =>
    text === "mean" ? text : parseIndex(text),
  ),
  token: index(),
  key: index(),
  view: oneOf("heatmap", "lines", "qkv", "positions", "text"),
  overlay: list(parseIndex),
  merge: flag(),
  hide: flag(),
  colour: oneOf("weights", "value", "rollout"),
  sort: words(),
  step: index(),
  speed: field(1, among(SPEEDS)),
  at: words(),
  lang: oneOf("en", "zh", "ko"),
  present: flag(),
  tool: oneOf("", "find", "break", "sweep", "steer", "compare"),
  ablate: triples(),
  block: triples(),
  off: list(among(["positions", "scaling", "causal"])),
  target: words(),
  forced: list(parseIndex),
  strategy: oneOf("greedy", "sample", "beam"),
  temperature: number(1, 0.01, 100),
  top_k: number(0, 0, 1e6, 1),
  top_p: number(1, 0.001, 1),
  seed: number(0, 0, 1e9, 1),
  beams: number(4, 1, 8, 1),
  length: number(0, 0, 256, 1),
  text2: words(),
  model2: words(),
  head2: triples(),
  key2: index(),
  run: words(),
};

// Controls of one page. They are spelled "page.name", and only in that page's link.
const PAGE_FIELDS = {
  lesson: {
    demo: flag(),
    widths: numbers([4, 4, 6], 1, 8, 1),
    doublings: number(0, -4, 4, 0.25),
    pencil: numbers(PENCIL.flat(), -99, 99),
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
    reference: words(),
    run: index(),
    sinks: field(
      /** @type {Kind} */ ("cross"),
      among(/** @type {Kind[]} */ (["encoder", "cross"])),
    ),
  },
  lab: { built_in: flag() },
  train: {
    task: oneOf("reverse", "copy", "sort"),
    heads: field(2, among([1, 2, 4, 8])),
    layers: number(1, 1, 3, 1),
    positions: flag(true),
    moment: index(),
    layer: index(),
    head: index(),
  },
};

/** @typedef {Record<string, import("./fields.js").Field<any>>} Fields */
/**
 * @template {Fields} F
 * @typedef {{[Name in keyof F]: F[Name]["initial"]}} ValuesOf
 */
/** @typedef {keyof typeof PAGE_FIELDS} PageName */
/**
 * @typedef {ValuesOf<typeof FIELDS> & {[P in PageName]: ValuesOf<(typeof PAGE_FIELDS)[P]>}} State
 */

/** @param {Fields} fields */
const defaults = (fields) =>
  Object.fromEntries(Object.entries(fields).map(([name, { initial }]) => [name, initial]));

const INITIAL = /** @type {State} */ ({
  ...defaults(FIELDS),
  ...Object.fromEntries(
    Object.entries(PAGE_FIELDS).map(([page, fields]) => [page, defaults(fields)]),
  ),
});

/**
 * @param {(keyof State)[]} names
 * @returns {Partial<State>}
 */
export const initialOf = (...names) =>
  Object.fromEntries(names.map((name) => [name, INITIAL[name]]));

/**
 * @param {URLSearchParams} link
 * @returns {{choices: Partial<State>, ignored: string[]}}
 */
export function readLink(link) {
  /** @type {string[]} */
  const ignored = [];
  /**
   * @param {Fields} fields
   * @returns {Record<string, unknown>}
   */
  const read = (fields, prefix = "") =>
    Object.fromEntries(
      Object.entries(fields).flatMap(([name, { parse }]) => {
        const text = link.get(prefix + name);
        const value = text ? parse(text) : undefined;
        if (text && value === undefined) ignored.push(prefix + name);
        return value === undefined ? [] : [[name, value]];
      }),
    );
  const choices = read(FIELDS);
  for (const [page, fields] of Object.entries(PAGE_FIELDS)) {
    const found = read(fields, `${page}.`);
    if (Object.keys(found).length) choices[page] = { ...defaults(fields), ...found };
  }
  return { choices, ignored };
}

/**
 * Only what differs from the default.
 * @param {State} state
 * @param {string} page
 */
export function writeLink(state, page) {
  /**
   * @param {Fields} fields
   * @param {Record<string, unknown>} values
   */
  const write = (fields, values, prefix = "") =>
    Object.entries(fields)
      .filter(([name, { initial }]) => JSON.stringify(values[name]) !== JSON.stringify(initial))
      .map(([name, { format }]) => [prefix + name, format(values[name])]);
  const own = /** @type {PageName} */ (page);
  return [...write(FIELDS, state), ...write(PAGE_FIELDS[own] ?? {}, state[own], `${page}.`)];
}

export class Store {
  /** @param {URLSearchParams} link */
  constructor(link) {
    const { choices, ignored } = readLink(link);
    /** @type {State} */
    this.state = { ...INITIAL, ...choices };
    /** What to tell the reader about the link they opened. */
    this.notes = ignored.length
      ? [`Part of this link could not be read, and was ignored: ${ignored.join(", ")}.`]
      : [];
    this.fromLink = true;
    this.onChange = () => {};
    this.onQuietChange = () => {};
  }

  /** @param {Partial<State>} changes */
  set(changes) {
    this.state = { ...this.state, ...changes };
    this.notes = [];
    this.onChange();
  }

  /**
   * Change a page's own controls.
   * @template {PageName} P
   * @param {P} page
   * @param {Partial<State[P]>} changes
   */
  adjust(page, changes) {
    this.set({ [page]: { ...this.state[page], ...changes } });
  }

  /**
   * The same with no redraw, which would end a drag or lose the caret.
   * @template {PageName} P
   * @param {P} page
   * @param {Partial<State[P]>} changes
   */
  adjustQuietly(page, changes) {
    this.state = { ...this.state, [page]: { ...this.state[page], ...changes } };
    this.onQuietChange();
  }

  /** Drop the choices that belong to one text. */
  forgetText() {
    this.set(initialOf("token", "key", "key2", "step", "block", "target", "forced"));
    this.adjust("lesson", { reference: "", run: null });
  }
}
