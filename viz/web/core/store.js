// Every choice made in the browser. A choice lasts until something that it belongs to changes.

import { LAB_PLACES, TRAIN } from "../fields/lab.js";
import { LESSON } from "../fields/lesson.js";
import { REQUEST } from "../fields/request.js";
import { DECODE, EXPLORE } from "../fields/views.js";
import { LEFT_OUT, plainName } from "./address.js";

/** @typedef {import("./fields.js").Field<any>} Field */
/** @typedef {{page: string, model: string, text: string}} Where */
/** @typedef {Record<string, {value: any, owners?: string}>} Values by field id */
/**
 * @typedef {typeof EXPLORE & typeof DECODE & typeof REQUEST & typeof LESSON & typeof TRAIN &
 *   import("../fields/lab.js").LabFields} Fields
 * @typedef {{[Name in keyof Fields]: Fields[Name]["initial"]}} State
 */

/**
 * The fields of each page and Lab tool. Two places share a choice if they list the same field.
 * @type {Record<string, Record<string, Field>>}
 */
export const PLACES = {
  explore: { ...EXPLORE, ...REQUEST },
  decode: { ...DECODE, ...REQUEST },
  ...LAB_PLACES,
  lesson: LESSON,
  train: TRAIN,
  homework: { lang: LESSON.lang },
};
/** @param {string} page */
export const hasText = (page) => page !== "train" && page !== "homework";
/** @type {Record<string, Field>} each name's field in the first place that has it */
const FIELDS = {};
/** @type {Map<Field, string>} */
const IDS = new Map();
for (const [place, fields] of Object.entries(PLACES)) {
  for (const [name, field] of Object.entries(fields)) {
    FIELDS[name] ??= field;
    if (!IDS.has(field)) IDS.set(field, `${place}/${name}`);
  }
}
const idOf = (/** @type {Field} */ field) => String(IDS.get(field));
const isSame = (/** @type {unknown[]} */ ...[a, b]) => JSON.stringify(a) === JSON.stringify(b);

/** Every name that a link can hold. */
export const PARAMETERS = ["text", "pair", "model", "vocab", LEFT_OUT, ...Object.keys(FIELDS)];

/**
 * @param {URLSearchParams} link
 * @returns {{choices: Partial<State>, ignored: string[]}}
 */
export function readLink(link) {
  const read = Object.entries(FIELDS)
    .filter(([name]) => link.get(name))
    .map(([name, { parse }]) => [name, parse(String(link.get(name)))]);
  return {
    choices: Object.fromEntries(read.filter(([, value]) => value !== undefined)),
    ignored: read.filter(([, value]) => value === undefined).map(([name]) => name),
  };
}

/**
 * The choices among these fields that are on screen, and differ from the default.
 * @param {Record<string, any>} state
 * @param {Record<string, Field>} fields
 */
export const writeLink = (state, fields) =>
  Object.entries(fields)
    .filter(([name, { initial, shown }]) => !isSame(state[name], initial) && shown(state))
    .map(([name, { format }]) => [name, format(state[name])]);

/** @type {<Page extends string>(page: Page, state: State) => Controls<Page>} */
export function controlsOf(page, state) {
  const own = Object.entries(state).filter(([name]) => name.startsWith(`${page}.`));
  return /** @type {any} */ (Object.fromEntries(own.map(([name, v]) => [name.split(".")[1], v])));
}

/** @type {<Page extends string>(page: Page, controls: Partial<Controls<Page>>) => Partial<State>} */
export const prefixed = (page, controls) =>
  Object.fromEntries(Object.entries(controls).map(([name, value]) => [`${page}.${name}`, value]));

export class Store {
  /** @type {Values} the choices of every place, each with what its owners were when it was made */
  values = {};
  /** @type {Record<string, [string, string]>} by lesson step: the question, and the guess */
  guesses = {};
  /** The current place's choices. Any other name has its default. */
  state = /** @type {State} */ ({});
  /** @type {string[]} what to tell the reader about the link they opened */
  notes = [];
  fromLink = true;
  onChange = () => {};
  onQuietChange = () => {};

  /**
   * @param {URLSearchParams} link
   * @param {Where} where
   * @param {boolean} [lacksModel] whether `where` has another model in place of the link's
   */
  constructor(link, where, lacksModel) {
    const { choices, ignored } = readLink(link);
    const missing = PARAMETERS.filter((name) => link.get(LEFT_OUT)?.split(",").includes(name));
    // Moving on from what the link lacks drops the choices that belong to it.
    this.where = { ...where };
    if (lacksModel) this.where.model = "?";
    if (missing.includes("text")) this.where.text = "?";
    this.apply(choices);
    this.move(where);
    if (ignored.length) {
      this.notes.push(
        `Part of this link could not be read, and was ignored: ${ignored.join(", ")}.`,
      );
    }
    for (const name of new Set(missing.map(plainName))) {
      this.notes.push(`This link's ${name} was too long for it, and was left out.`);
    }
  }

  /** Those of the current page or tool. */
  get fields() {
    const { page } = this.where;
    return PLACES[(page === "lab" && this.valueOf(FIELDS.tool)) || page];
  }

  get link() {
    return writeLink(this.state, this.fields);
  }

  /** @param {Field} field */
  valueOf(field) {
    return this.values[idOf(field)]?.value ?? field.initial;
  }

  /** @param {Field} field */
  ownersOf({ owners }) {
    const now = owners.map((name) =>
      name === "model" || name === "text"
        ? this.where[name]
        : this.valueOf(this.fields[name] ?? FIELDS[name]),
    );
    return JSON.stringify(now);
  }

  /** @param {Field} field */
  isStale(field) {
    const owners = this.values[idOf(field)]?.owners;
    return !!owners && owners !== this.ownersOf(field);
  }

  /**
   * Make these choices, and drop the others of this place whose owners have changed.
   * @param {Partial<State>} choices
   */
  apply(choices) {
    if (choices.tool !== undefined) this.values[idOf(FIELDS.tool)] = { value: choices.tool };
    const { fields, values } = this;
    const named = Object.entries(choices).map(([name, value]) => {
      const field = fields[name] ?? FIELDS[name];
      values[idOf(field)] = { value };
      return field;
    });
    // A dropped choice may itself be an owner.
    for (let stale; (stale = Object.values(fields).find((field) => this.isStale(field)));) {
      delete values[idOf(stale)];
    }
    for (const field of named) values[idOf(field)].owners = this.ownersOf(field);
    this.state = /** @type {State} */ (
      Object.fromEntries(
        Object.entries(FIELDS).map(([name, { initial }]) => [
          name,
          name in fields ? this.valueOf(fields[name]) : initial,
        ]),
      )
    );
  }

  /** @param {Partial<State>} choices */
  set(choices) {
    this.apply(choices);
    this.notes = [];
    this.onChange();
  }

  /**
   * The same with no redraw, which would end a drag or lose the caret.
   * @param {Partial<State>} choices
   */
  setQuietly(choices) {
    this.apply(choices);
    this.onQuietChange();
  }

  /**
   * Go to another page, model or text.
   * @param {Where} where
   * @param {Partial<State>} [view] names the whole view there: the rest goes back to its default
   */
  move(where, view) {
    if (!isSame(where, this.where)) this.notes = [];
    this.where = where;
    if (view) {
      if (where.page === "lab") this.apply({ tool: view.tool ?? "" });
      for (const field of Object.values(this.fields)) {
        if (!field.lasting) delete this.values[idOf(field)];
      }
    }
    this.apply(view ?? {});
  }

  /** @returns {string[]} what is typed into any place's boxes */
  get typed() {
    const fields = [...IDS.keys()].filter((field) => field.typed && !this.isStale(field));
    return fields.map((field) => this.valueOf(field)).filter(Boolean);
  }

  /**
   * Bring back from a copy of `values` all that an experiment can replace.
   * @param {Values} saved
   */
  restore(saved) {
    const inLab = Object.values(LAB_PLACES).flatMap(Object.values);
    for (const [field, id] of IDS) {
      if (field.owners.includes("model") || inLab.includes(field)) this.values[id] = saved[id];
    }
  }
}
