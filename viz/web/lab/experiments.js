// The ready experiments: each is a tool with its choices already made.

import { div, h, span } from "../core/dom.js";
import { NO_EXPERIMENT } from "../core/experiment.js";
import { BERT, pronounSentence } from "../core/pronoun.js";
import { initialOf } from "../core/store.js";

const [GPT2, SENTIMENT] = ["gpt2", "distilbert-sst-2"];
const FRESH = {
  ...NO_EXPERIMENT,
  ...initialOf("kind", "layer", "head", "token", "key", "key2", "step"),
};
/** @param {string} giver */
const drinkSentence = (giver) => `When Mary and John went to the store, ${giver} gave a drink to`;
/** @param {string} verdict */
const reviewSentence = (verdict) => `The movie was not good, but the music was ${verdict}.`;

/**
 * Each is fitted to the model at hand. One that needs a model is left out where that cannot be had.
 * @param {App} app
 */
export function experiments(app) {
  const { trace, context } = app;
  const { about } = context;
  const { steps, answers } = trace.info;
  const predicts = steps.length > 0 || answers.length > 0 || about?.task === "continue";
  const masked =
    !predicts &&
    about?.examples.find((text) => about.mask_token && text.includes(about.mask_token));
  const sealed = !!about?.refusals.ablate; // it shows its weights, and cannot be changed
  const own = masked ? { text: masked } : predicts ? {} : null;
  const predicting = (!sealed && own) || { model: "en-fr" };
  const writes = ["translate", "continue"].includes(about?.task ?? "");
  const strongest = [...trace.ranked("alignment"), ...trace.ranked("previous-token")].slice(0, 12);
  const has = (/** @type {string} */ model) => context.owner || context.models.includes(model);
  /**
   * @param {string} title
   * @param {string} question
   * @param {Parameters<App["open"]>[0]} wish
   * @param {Partial<State>} choices
   */
  const card = (title, question, wish, choices) =>
    h(
      "button",
      { class: "experiment-card", onclick: () => app.open(wish, { ...FRESH, ...choices }) },
      h("b", {}, title),
      span("", question),
      span("go", "Run it →"),
    );
  const testing = { tool: "sweep", ...initialOf("method", "answer", "against") };
  return div(
    "experiments",
    about?.refusals.positions && !sealed
      ? card(
          "Switch off a dozen heads",
          "Lose the heads that best follow the word order. Does the output survive?",
          masked ? predicting : {},
          { tool: "break", ablate: strongest.map(({ kind, layer, head }) => [kind, layer, head]) },
        )
      : card(
          "Take away word order",
          "Remove the positional encoding. What happens to the output?",
          sealed ? { model: "en-fr" } : {},
          { tool: "break", off: ["positions"] },
        ),
    card(
      "Which heads matter?",
      "Switch off every head in turn, and map how much this output needs each.",
      predicting,
      testing,
    ),
    card(
      "Watch beam search",
      "Keep four outputs alive at once, and see which are dropped.",
      writes ? {} : { model: "en-fr" },
      { tool: "steer", strategy: "beam" },
    ),
    card(
      "Tired or wide?",
      `Change one word, and “it” means something else. Does any head ${has(BERT) ? "of BERT" : "of this model"} notice?`,
      { text: pronounSentence("tired"), ...(has(BERT) && { model: BERT }) },
      {
        tool: "compare",
        kind: "encoder",
        text2: pronounSentence("wide"),
        ...initialOf("model2", "head2"),
      },
    ),
    has(GPT2) &&
      card(
        "Who gets the drink?",
        "John gave a drink to… Mary. Find the heads of GPT-2 that work out who.",
        { model: GPT2, text: drinkSentence("John") },
        {
          ...testing,
          method: "patch",
          answer: "Mary",
          against: "John",
          other: drinkSentence("Mary"),
        },
      ),
    has(SENTIMENT) &&
      card(
        "Why positive?",
        "Swap “wonderful” for “terrible” in a review. Which heads carry the verdict?",
        { model: SENTIMENT, text: reviewSentence("wonderful") },
        {
          ...testing,
          method: "patch",
          answer: "POSITIVE",
          against: "NEGATIVE",
          other: reviewSentence("terrible"),
        },
      ),
  );
}
