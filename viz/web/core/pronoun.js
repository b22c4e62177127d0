// The "it" example, which the lesson and the Lab share.

/** The model in which a head really follows the last word. */
export const BERT = "bert-base-uncased";

/** @param {string} ending "tired" or "wide" */
export const pronounSentence = (ending) =>
  `The animal didn't cross the street because it was too ${ending}.`;
