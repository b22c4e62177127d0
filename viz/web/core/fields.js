// The sorts of value that a link can hold: each has a default, a parser and a spelling.

/**
 * `parse` returns undefined for text that it cannot accept.
 * @template T
 * @typedef {{initial: T, parse(text: string): T | undefined, format(value: T): string,
 *   ofText?: boolean}} Field
 */

const KINDS = /** @type {Kind[]} */ (["encoder", "decoder", "cross"]);

/**
 * @template T
 * @param {T} initial
 * @param {Field<T>["parse"]} parse
 * @param {Field<T>["format"]} [format]
 * @returns {Field<T>}
 */
export const field = (initial, parse, format = String) => ({ initial, parse, format });

/**
 * A choice that belongs to one text, and is dropped when the text or the model changes.
 * @template T
 * @param {Field<T>} base
 * @returns {Field<T>}
 */
export const ofText = (base) => ({ ...base, ofText: true });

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
