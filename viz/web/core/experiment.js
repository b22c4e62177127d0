// The Lab's switches and steering, as part of a request and in words.

import { counted } from "./counted.js";

export const SWITCH_NAMES = /** @type {Record<string, string>} */ ({
  positions: "no positional encoding",
  scaling: "no ÷ √dₖ",
  causal: "no causal mask",
});

/**
 * @param {State} state
 * @returns {Switches}
 */
function switchesOf({ ablate, block, off }) {
  return {
    ...(ablate.length && { ablate }),
    ...(block.length && { block }),
    ...Object.fromEntries(off.map((name) => [name, false])),
  };
}

/**
 * @param {State} state
 * @param {About} [about]
 * @returns {NonNullable<ModelRequest["search"]>}
 */
function searchOf(
  { strategy, temperature, top_k, top_p, seed, beams, length, prompt_only },
  about,
) {
  return {
    ...(strategy === "sample" && { strategy, temperature, top_k, top_p, seed }),
    ...(strategy === "beam" && { strategy, beams }),
    ...(prompt_only && about?.task === "continue" && { max_new_tokens: 0 }),
    ...(length && { max_new_tokens: length }),
  };
}

/**
 * The chosen source and target, if this model has them.
 * @param {About} about
 * @param {State} state
 */
export const languagesOf = (about, { languages }) =>
  languages.length === 2 && languages.every((code) => about.languages.includes(code))
    ? /** @type {[string, string]} */ (languages)
    : null;

/**
 * @param {About} about
 * @param {State} state
 */
function framingOf(about, state) {
  const chat = about.chats && state.chat;
  const languages = languagesOf(about, state);
  const history = [
    ...(state.system.trim() ? [{ role: "system", content: state.system }] : []),
    ...state.turns.flatMap(([message, reply]) => [
      { role: "user", content: message },
      { role: "assistant", content: reply },
    ]),
  ];
  return {
    ...(chat && { chat }),
    ...(chat && history.length && { history }),
    ...(languages && { languages }),
  };
}

/**
 * Defaults are left out, so that equal requests look equal.
 * @param {Context} context
 * @param {State} [state]
 * @returns {ModelRequest}
 */
export function requestOf({ text, pair, about }, state) {
  const plain = { text, ...(pair && { pair }) };
  if (!state) return plain;
  const switches = switchesOf(state);
  const search = searchOf(state, about);
  return {
    ...plain,
    ...(about && framingOf(about, state)),
    ...(state.forced.length ? { target: state.forced } : state.target && { target: state.target }),
    ...(Object.keys(search).length && { search }),
    ...(Object.keys(switches).length && { switches }),
  };
}

/**
 * One short phrase for each thing that is not as usual.
 * @param {ModelRequest} request
 * @param {boolean} [withLength] false where the length has a control of its own
 */
export function describe({ target, search = {}, switches = {} }, withLength = true) {
  const { ablate = [], block = [] } = switches;
  const heads = ablate.map(([kind, layer, head]) => `${kind} L${layer} H${head} off`);
  return [
    ...(heads.length > 3 ? [`${heads.length} heads off`] : heads),
    ...block.map(([kind, query, key]) => `${kind} link ${query} → ${key} blocked`),
    ...Object.entries(switches).flatMap(([name, value]) =>
      value === false ? [SWITCH_NAMES[name]] : [],
    ),
    ...(target?.length ? ["output forced"] : []),
    ...(search.strategy === "sample" ? [`sampling, seed ${search.seed}`] : []),
    ...(search.strategy === "beam" ? [`beam search, ${counted(search.beams ?? 0, "beam")}`] : []),
    ...(withLength && search.max_new_tokens
      ? [`at most ${counted(search.max_new_tokens, "token")}`]
      : []),
  ];
}
