// Every choice made in the browser, and its spelling in a link.
// The names and spellings are a promise: see docs/using.md.

/**
 * @template T
 * @typedef {{initial: T, parse(text: string): T | undefined, format(value: T): string}} Field
 */

const KINDS = /** @type {Kind[]} */ (["encoder", "decoder", "cross"]);

/** @template T @param {T} initial @param {Field<T>["parse"]} parse @param {Field<T>["format"]} [format] @returns {Field<T>} */
const field = (initial, parse, format = String) => ({ initial, parse, format });

/** @param {string} text */
const parseIndex = (text) => (/^\d{1,7}$/.test(text) ? Number(text) : undefined);

/** @param {string} text @returns {[Kind, number, number] | undefined} */
function parseTriple(text) {
  const [name, first, second, extra] = text.split(".");
  const kind = KINDS.find((each) => each === name), a = parseIndex(first), b = parseIndex(second);
  return kind && a !== undefined && b !== undefined && extra === undefined ? [kind, a, b] : undefined;
}

/** @template T @param {(text: string) => T | undefined} parse @param {(item: T) => string} [format] */
function list(parse, format = String) {
  return field(/** @type {T[]} */ ([]), (text) => {
    const items = text.split(",").map(parse);
    return items.includes(undefined) ? undefined : /** @type {T[]} */ (items);
  }, (items) => items.map(format).join(","));
}

/** @param {string[]} options @returns {(text: string) => string | undefined} */
const among = (options) => (text) => options.find((option) => option === text);
/** The first option is the default. @param {string[]} options */
const oneOf = (...options) => field(options[0], among(options));
const index = () => field(/** @type {number | null} */ (null), parseIndex);
const words = () => field("", (text) => text);
const flag = () => field(false, (text) => (text === "1" ? true : text === "0" ? false : undefined), () => "1");
const triples = () => list(parseTriple, (triple) => triple.join("."));
/** @param {number} initial @param {number} low @param {number} high */
const number = (initial, low, high, whole = false) =>
  field(initial, (text) => {
    const value = text ? Number(text) : NaN;
    return value >= low && value <= high && (!whole || Number.isInteger(value)) ? value : undefined;
  });

const FIELDS = {
  kind: field(/** @type {Kind | null} */ (null), (text) => KINDS.find((kind) => kind === text)),
  layer: index(),
  head: field(/** @type {number | "mean" | null} */ (null), (text) => (text === "mean" ? text : parseIndex(text))),
  token: index(),
  key: index(),
  view: oneOf("heatmap", "lines", "qkv", "positions", "text"),
  overlay: list(parseIndex),
  merge: flag(),
  hide: flag(),
  colour: oneOf("weights", "value", "rollout"),
  sort: words(),
  step: index(),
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
  top_k: number(0, 0, 1e6, true),
  top_p: number(1, 0.001, 1),
  seed: number(0, 0, 1e9, true),
  beams: number(4, 1, 8, true),
  length: number(0, 0, 256, true),
  text2: words(),
  model2: words(),
  head2: triples(),
  key2: index(),
  run: words(),
};

/** @typedef {{[Name in keyof typeof FIELDS]: (typeof FIELDS)[Name]["initial"]}} State */

/** @type {[string, Field<any>][]} */
const ENTRIES = Object.entries(FIELDS);
export const INITIAL = /** @type {State} */ (Object.fromEntries(ENTRIES.map(([name, { initial }]) => [name, initial])));

/** @param {(keyof State)[]} names @returns {Partial<State>} */
export const initialOf = (...names) => Object.fromEntries(names.map((name) => [name, INITIAL[name]]));

/** @param {URLSearchParams} link @returns {{choices: Partial<State>, ignored: string[]}} */
export function readLink(link) {
  /** @type {Record<string, unknown>} */
  const choices = {};
  const ignored = [];
  for (const [name, { parse }] of ENTRIES) {
    const text = link.get(name);
    const value = text ? parse(text) : undefined;
    if (value !== undefined) choices[name] = value;
    else if (text) ignored.push(name);
  }
  return { choices, ignored };
}

/** Only what differs from the default. @param {State} state @returns {[string, string][]} */
export function writeLink(state) {
  return ENTRIES.flatMap(([name, { initial, format }]) => {
    const value = state[/** @type {keyof State} */ (name)];
    return JSON.stringify(value) === JSON.stringify(initial) ? [] : [/** @type {[string, string]} */ ([name, format(value)])];
  });
}

export class Store {
  /** @param {URLSearchParams} link */
  constructor(link) {
    const { choices, ignored } = readLink(link);
    /** @type {State} */
    this.state = { ...INITIAL, ...choices };
    /** What to tell the reader about the link they opened. */
    this.notes = ignored.length ? [`Part of this link could not be read, and was ignored: ${ignored.join(", ")}.`] : [];
    this.fromLink = true;
    this.onChange = () => {};
  }

  /** @param {Partial<State>} changes */
  set(changes) {
    this.state = { ...this.state, ...changes };
    this.notes = [];
    this.onChange();
  }
}
