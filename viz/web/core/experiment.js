// The Lab's switches and steering, as part of a request and in words.

import { initialOf } from "./store.js";

export const SWITCH_NAMES = /** @type {Record<string, string>} */ ({
  positions: "no positional encoding",
  scaling: "no ÷ √dₖ",
  causal: "no causal mask",
});
export const NO_STEERING = initialOf(
  "target",
  "forced",
  "strategy",
  "temperature",
  "top_k",
  "top_p",
  "seed",
  "beams",
  "length",
);
export const NO_EXPERIMENT = { ...NO_STEERING, ...initialOf("ablate", "block", "off") };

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
 * @returns {NonNullable<ModelRequest["search"]>}
 */
function searchOf({ strategy, temperature, top_k, top_p, seed, beams, length }) {
  return {
    ...(strategy === "sample" && { strategy, temperature, top_k, top_p, seed }),
    ...(strategy === "beam" && { strategy, beams }),
    ...(length && { max_new_tokens: length }),
  };
}

/**
 * Defaults are left out, so that equal requests look equal.
 * @param {Context} context
 * @param {State} [state]
 * @returns {ModelRequest}
 */
export function requestOf({ text, pair }, state) {
  const plain = { text, ...(pair && { pair }) };
  if (!state) return plain;
  const switches = switchesOf(state);
  const search = searchOf(state);
  return {
    ...plain,
    ...(state.forced.length ? { target: state.forced } : state.target && { target: state.target }),
    ...(Object.keys(search).length && { search }),
    ...(Object.keys(switches).length && { switches }),
  };
}

/**
 * One short phrase for each thing that is not as usual.
 * @param {ModelRequest} request
 */
export function describe({ target, search = {}, switches = {} }) {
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
    ...(search.strategy === "beam" ? [`beam search, ${search.beams} beams`] : []),
    ...(search.max_new_tokens ? [`at most ${search.max_new_tokens} tokens`] : []),
  ];
}
