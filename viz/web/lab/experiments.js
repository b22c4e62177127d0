// The ready experiments: each is a tool with its choices already made.

import { div, h, span } from "../core/dom.js";
import { BERT } from "../core/pronoun.js";
import { PRONOUN_SENTENCES } from "../generated/limits.js";

const [GPT2, SENTIMENT] = ["gpt2", "distilbert-sst-2"];
const TRANSLATOR = { model: "en-fr", text: "" }; // with its own example, which is sure to fit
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
  const predicting = (!sealed && own) || TRANSLATOR;
  const writes = ["translate", "continue"].includes(about?.task ?? "");
  const ranked = [...trace.ranked("alignment"), ...trace.ranked("previous-token")];
  const strongest = ranked.slice(0, Math.min(12, Math.ceil(ranked.length / 2)));
  const some = strongest.length < 12 ? "half the" : "a dozen";
  const knowsWords = about?.scheme !== "unknown"; // a user's module may have any vocabulary
  const has = (/** @type {string} */ model) => context.owner || context.models.includes(model);
  /**
   * @param {string} title
   * @param {string} question
   * @param {Destination} destination
   * @param {Partial<State>} view
   */
  const card = (title, question, destination, view) =>
    (!destination.model || has(destination.model)) &&
    h(
      "button",
      {
        class: "experiment-card",
        onclick: () => app.open({ ...destination, experiment: true }, view),
      },
      h("b", {}, title),
      span("", question),
      span("go", "Run it →"),
    );
  return div(
    "experiments",
    about?.refusals.positions && !sealed
      ? card(
          `Switch off ${some} heads`,
          "Lose the heads that best follow the word order. Does the output survive?",
          masked ? predicting : {},
          { tool: "break", ablate: strongest.map(({ kind, layer, head }) => [kind, layer, head]) },
        )
      : card(
          "Take away word order",
          "Remove the positional encoding. What happens to the output?",
          sealed ? TRANSLATOR : {},
          { tool: "break", off: ["positions"] },
        ),
    card(
      "Which heads matter?",
      "Switch off every head in turn, and map how much this output needs each.",
      predicting,
      { tool: "sweep" },
    ),
    card(
      "Watch beam search",
      "Keep four outputs alive at once, and see which are dropped.",
      writes ? {} : TRANSLATOR,
      { tool: "steer", strategy: "beam" },
    ),
    (has(BERT) || knowsWords) &&
      card(
        "Tired or wide?",
        `Change one word, and “it” means something else. Does any head ${has(BERT) ? "of BERT" : "of this model"} notice?`,
        { text: PRONOUN_SENTENCES.tired, ...(has(BERT) && { model: BERT }) },
        { tool: "compare", kind: "encoder", text2: PRONOUN_SENTENCES.wide },
      ),
    card(
      "Who gets the drink?",
      "John gave a drink to… Mary. Find the heads of GPT-2 that work out who.",
      { model: GPT2, text: drinkSentence("John") },
      {
        tool: "sweep",
        method: "patch",
        answer: "Mary",
        against: "John",
        other: drinkSentence("Mary"),
      },
    ),
    card(
      "Why positive?",
      "Swap “wonderful” for “terrible” in a review. Which heads carry the verdict?",
      { model: SENTIMENT, text: reviewSentence("wonderful") },
      {
        tool: "sweep",
        method: "patch",
        answer: "POSITIVE",
        against: "NEGATIVE",
        other: reviewSentence("terrible"),
      },
    ),
  );
}
