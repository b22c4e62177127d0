// Side B of a comparison: the models that it can use, and what it is asked.

import { requestOf } from "../core/experiment.js";
import { TRAIN } from "../fields/lab.js";
import { INTACT } from "../fields/request.js";
import { isRunKey } from "./runs.js";

/**
 * Keys with their names. The tab's own runs on the Train page are listed by their recipes.
 * @param {App} app
 * @returns {Promise<Map<string, string>>}
 */
export async function modelsOnOffer({ context, store, server }) {
  const runs = [store.valueOf(TRAIN.run), store.valueOf(TRAIN.run2), store.state.model2];
  const names = new Map();
  for (const model of new Set([context.model, ...context.models, ...runs.filter(isRunKey)])) {
    if (!isRunKey(model)) names.set(model, model);
    else {
      // A run that is unfinished or gone has no model.
      const about = await server.ask("about", { model }).catch(() => null);
      if (about) names.set(model, `${about.header.title} (${model.slice(-4)})`);
    }
  }
  return names;
}

/**
 * The words that tell a model such as T5 its task. Its examples begin with them.
 * @param {Profile} about
 */
const prefixesOf = ({ task, examples }) =>
  task === "translate" ? examples.flatMap((text) => text.match(/^[a-z][\w ]*: /) ?? []) : [];

/**
 * A text for one model, as another needs it.
 * @param {string} text
 * @param {Profile} from
 * @param {Profile} to
 */
function carriedOver(text, from, to) {
  const wanted = prefixesOf(to);
  if (wanted.some((prefix) => text.startsWith(prefix))) return text;
  const own = prefixesOf(from).find((prefix) => text.startsWith(prefix)) ?? "";
  return (wanted[0] ?? "") + text.slice(own.length);
}

/**
 * B is never broken or steered. It keeps whatever it can take of A's passage, chat, languages and
 * length.
 * @param {Context} context
 * @param {State} state
 * @param {Profile} [other] B's model, if it is not A's
 */
export function secondRequest(context, state, other) {
  const text = state.text2 || context.text;
  if (!other || !context.about) return requestOf({ ...context, text }, { ...state, ...INTACT });
  const writes = ["translate", "continue"].includes(other.task);
  return requestOf(
    {
      ...context,
      about: /** @type {About} */ (other),
      text: carriedOver(text, context.about, other),
      pair: other.takes_pairs ? context.pair : "",
    },
    { ...state, ...INTACT, ...(!writes && { length: 0 }) },
  );
}
