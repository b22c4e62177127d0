// Every choice made in the browser, and its spelling in a link.

import { LAB_CONTROLS, LAB_FIELDS, TRAIN_CONTROLS } from "../fields/lab.js";
import { LESSON_CONTROLS, LESSON_FIELDS } from "../fields/lesson.js";
import { REQUEST_FIELDS } from "../fields/request.js";
import { VIEW_FIELDS } from "../fields/views.js";
import { LEFT_OUT } from "./address.js";

const FIELDS = { ...VIEW_FIELDS, ...LESSON_FIELDS, ...LAB_FIELDS, ...REQUEST_FIELDS };
// Controls of one page. They are spelled "page.name", and only in that page's link.
const PAGE_FIELDS = { lesson: LESSON_CONTROLS, lab: LAB_CONTROLS, train: TRAIN_CONTROLS };

/** Every name that a link can hold. */
export const PARAMETERS = [
  ...["text", "pair", "model", LEFT_OUT],
  ...Object.keys(FIELDS),
  ...Object.entries(PAGE_FIELDS).flatMap(([page, fields]) =>
    Object.keys(fields).map((name) => `${page}.${name}`),
  ),
];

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
    this.fromLink = true;
    this.onChange = () => {};
    this.onQuietChange = () => {};
    const missing = PARAMETERS.filter((name) => link.get(LEFT_OUT)?.split(",").includes(name));
    if (missing.includes("text")) this.forgetText();
    /**
     * What to tell the reader about the link they opened.
     * @type {string[]}
     */
    this.notes = [];
    if (ignored.length) {
      this.notes.push(
        `Part of this link could not be read, and was ignored: ${ignored.join(", ")}.`,
      );
    }
    if (missing.length) {
      this.notes.push(
        `This link's ${missing.join(" and ")} was too long for it, and was left out.`,
      );
    }
  }

  /** @param {Partial<State>} changes */
  set(changes) {
    this.state = { ...this.state, ...changes };
    this.notes = [];
    this.onChange();
  }

  /**
   * With no redraw, and leaving the notes.
   * @param {Partial<State>} changes
   */
  setQuietly(changes) {
    this.state = { ...this.state, ...changes };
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
    this.setQuietly({ [page]: { ...this.state[page], ...changes } });
    this.onQuietChange();
  }

  /** Drop the choices that belong to one text. */
  forgetText() {
    const reset = (/** @type {Fields} */ fields) =>
      defaults(Object.fromEntries(Object.entries(fields).filter(([, { ofText }]) => ofText)));
    this.set(reset(FIELDS));
    for (const [page, fields] of Object.entries(PAGE_FIELDS)) {
      this.adjust(/** @type {PageName} */ (page), reset(fields));
    }
  }
}
