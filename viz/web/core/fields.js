// A field declares one choice: its default, its spelling in a link, and what it belongs to.

/**
 * @template T
 * @typedef {object} Field
 * @property {T} initial
 * @property {(text: string) => T | undefined} parse undefined for text that it cannot accept
 * @property {(value: T) => string} format
 * @property {string[]} owners
 * @property {(state: Record<string, any>) => boolean} shown
 * @property {boolean} [lasting]
 * @property {boolean} [typed]
 */

const KINDS = /** @type {Kind[]} */ (["encoder", "decoder", "cross"]);

/**
 * @template T
 * @param {T} initial
 * @param {Field<T>["parse"]} parse
 * @param {Field<T>["format"]} [format]
 * @returns {Field<T>}
 */
export function field(initial, parse, format = String) {
  return { initial, parse, format, owners: [], shown: () => true };
}

// Whatever decides the tokens.
const TEXT = ["model", "text", "chat", "system", "turns", "languages"];

/**
 * A new field that goes back to its default when an owner changes, unless that change names it.
 * @template T
 * @param {Field<T>} base
 * @param {string[]} owners "model", "text", or the names of other fields
 * @returns {Field<T>}
 */
export function of(base, ...owners) {
  return { ...base, owners: owners.flatMap((name) => (name === "text" ? TEXT : name)) };
}

/**
 * A choice that is no part of a view, and so is left alone when a click opens one.
 * @type {<T>(base: Field<T>) => Field<T>}
 */
export const lasting = (base) => ({ ...base, lasting: true });

/**
 * A choice that its page shows only at times, and that is in the link only then.
 * @type {<T>(base: Field<T>, shown: Field<T>["shown"]) => Field<T>}
 */
export const shownIf = (base, shown) => ({ ...base, shown });

/** @param {string} text */
export const parseIndex = (text) => (/^\d{1,7}$/.test(text) ? Number(text) : undefined);

/** @param {string} text */
export const parseKind = (text) => KINDS.find((kind) => kind === text);

/**
 * @param {string} text
 * @returns {[Kind, number, number] | undefined}
 */
function parseTriple(text) {
  const [name, first, second, extra] = text.split(".");
  const kind = parseKind(name);
  const a = parseIndex(first);
  const b = parseIndex(second);
  return kind && a !== undefined && b !== undefined && extra === undefined
    ? [kind, a, b]
    : undefined;
}

/**
 * @template T
 * @param {(text: string) => T | undefined} parse
 * @param {(item: T) => string} [format]
 */
export function list(parse, format = String) {
  return field(
    /** @type {T[]} */ ([]),
    (text) => {
      const items = text.split(",").map(parse);
      return items.includes(undefined) ? undefined : /** @type {T[]} */ (items);
    },
    (items) => items.map(format).join(","),
  );
}

/**
 * @template T
 * @param {T[]} options
 * @returns {(text: string) => T | undefined}
 */
export const among = (options) => (text) => options.find((option) => String(option) === text);

/**
 * The first option is the default.
 * @param {string[]} options
 */
export const oneOf = (...options) => field(options[0], among(options));

export const index = () => field(/** @type {number | null} */ (null), parseIndex);

export const words = () => field("", (text) => text);

/**
 * The user's own words. If an experiment replaces them, Restore is offered.
 * @type {() => Field<string>}
 */
export const typed = () => ({ ...words(), typed: true });

export const flag = (initial = false) =>
  field(
    initial,
    (text) => (text === "1" ? true : text === "0" ? false : undefined),
    (value) => (value ? "1" : "0"),
  );

export const triples = () => list(parseTriple, (triple) => triple.join("."));

/**
 * From `low` to `high`, and a multiple of `step` if there is one.
 * @param {number} initial
 * @param {number} low
 * @param {number} high
 * @param {number} [step]
 */
export const number = (initial, low, high, step) =>
  field(initial, (text) => {
    const value = text ? Number(text) : NaN;
    return value >= low && value <= high && !(step && value % step) ? value : undefined;
  });

/**
 * As many numbers as `initial` has.
 * @param {number[]} initial
 * @param {number} low
 * @param {number} high
 * @param {number} [step]
 */
export function numbers(initial, low, high, step) {
  const { parse, format } = list(number(0, low, high, step).parse);
  return field(
    initial,
    (text) => {
      const items = parse(text);
      return items?.length === initial.length ? items : undefined;
    },
    format,
  );
}
