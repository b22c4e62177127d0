// The "it" example, which the lesson and the Lab share. Its sentences are PRONOUN_SENTENCES.

/** The model in which a head really follows the last word. */
export const BERT = "bert-base-uncased";
