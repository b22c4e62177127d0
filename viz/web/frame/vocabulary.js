// Forced token ids mean something in one vocabulary only, so a link names it beside them.

// Links from before there was a `vocab` were made with these.
const FIRST_VOCABULARIES = new Map([["en-fr", "8210f7c6"]]);

/**
 * The vocabulary that a link means when it names none. "" fits any.
 * @param {string} model the one that opened
 * @param {boolean} isAnother whether the link asked for a different one
 */
export const impliedVocabulary = (model, isAnother) =>
  isAnother ? "unknown" : (FIRST_VOCABULARIES.get(model) ?? "");

/**
 * Stamp new forced ids with the model's vocabulary, and drop those that have another's.
 * @param {import("../core/store.js").Store} store
 * @param {string} vocabulary
 */
export function checkVocabulary(store, vocabulary) {
  const { forced, vocab } = store.state;
  const isForeign = forced.length > 0 && vocab !== "" && vocab !== vocabulary;
  if (isForeign) {
    store.setQuietly({ forced: [] });
    store.notes.push(
      "The link forced tokens from another vocabulary, which would be other words in this model. " +
        "This is the model's own output.",
    );
  }
  store.setQuietly({ vocab: store.state.forced.length ? vocabulary : "" });
}
