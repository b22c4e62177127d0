// What this browser keeps of the homework. It is in no link.

const KEY = "heedmap-homework";

/**
 * @typedef {object} Kept
 * @property {string} name
 * @property {Record<string, {name: string, answers: Record<string, string>}>} sheets by digest, so
 *   that a mistyped name loses no answer
 */

/**
 * @typedef {object} OpenTask in the sheet's language, which the other pages do not have
 * @property {string} name
 * @property {string[]} words
 * @property {string} view
 * @property {Record<string, string>} labels
 * @property {boolean} [done]
 */

/**
 * A value in one of the browser's stores. Where that is refused, it lasts until a reload.
 * @template T
 * @param {() => Storage} storage
 * @param {() => T} initial
 */
function stored(storage, initial) {
  let value = initial();
  return {
    lasts: true,
    /** @returns {T} read anew, as another tab may have changed it */
    get() {
      try {
        if (this.lasts) value = JSON.parse(storage().getItem(KEY) ?? "null") ?? initial();
      } catch (error) {
        this.lasts = error instanceof SyntaxError;
      }
      return value;
    },
    /** @param {T | null} next */
    set(next) {
      value = next ?? initial();
      try {
        if (next) storage().setItem(KEY, JSON.stringify(next));
        else storage().removeItem(KEY);
      } catch {
        this.lasts = false;
      }
    },
  };
}

export const kept = stored(
  () => localStorage,
  () => /** @type {Kept} */ ({ name: "", sheets: {} }),
);

/** The task that this tab has left the sheet to work on. */
export const openTask = stored(
  () => sessionStorage,
  () => /** @type {OpenTask | null} */ (null),
);

/** @param {Homework} sheet */
export const answersTo = ({ digest }) => kept.get().sheets[digest]?.answers ?? {};
