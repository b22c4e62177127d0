// What Flow shows at one step: whose tokens, which weights, and each layer's guess.

import { argmax, at, row, sum } from "../core/math.js";
import { groupOf, interestingToken, marked, regroup, resolveToken } from "../core/words.js";
import { rescale, strongest, unhidden } from "./columns.js";

/** Whether the trace has whole stacks, from their inputs up. A recorded module's has not. */
export const hasFlow = (/** @type {Trace} */ { info }) =>
  info.predicted.length > 0 || (!!info.encoder && !info.decoder);

/**
 * One layer's weights. A head that the layer lacks gives way to the nearest.
 * @param {Trace} trace
 * @param {Choice} wanted
 */
async function weightsOf(trace, wanted) {
  const choice = trace.resolve(wanted);
  await trace.fetchTogether(choice);
  return trace.map(choice);
}

/**
 * The layer that Decode opens on: about where the guesses begin to be words.
 * @param {KindInfo} info
 */
export const usualLayer = ({ numbers }) => numbers[Math.floor(0.7 * numbers.length)];

/**
 * The step that Decode opens on. A prompt's next token explains itself. A start token or a
 * template's end does not, so there it is the step that writes the longest word.
 * @param {Trace} trace
 */
export function tellingStep({ info: { kinds, steps, predicted } }) {
  if (!predicted.length) return 0;
  const { special, template } = kinds.decoder.keys[steps[0].position];
  if (!kinds.cross && !special && !template) return 0;
  const longest = interestingToken(predicted);
  return /[\p{L}\p{N}]/u.test(predicted[longest].text) ? longest : 0;
}

/**
 * @param {Trace} trace
 * @param {State} state
 * @param {number} index the step
 */
export async function flowFacts(trace, state, index) {
  const { kinds, steps, predicted, answers, request } = trace.info;
  const answer = await trace.server.ask("flow", trace.origin);
  const { lens, whyNoLens, temperatures } = answer.header;
  const decodes = predicted.length > 0;
  const translates = trace.kinds.includes("cross");
  /** @type {Kind} */
  const kind = decodes ? "decoder" : "encoder";
  /** @type {Step | undefined} */
  const step = steps[index];
  const { keys } = kinds[kind];
  // A classifier answers from its first token, and a tagger from those that it marks.
  const answersFrom = answers.length ? (answers[0].span?.[0] ?? 0) : null;
  const position = step?.position ?? resolveToken(state.token ?? answersFrom, keys);
  const wanted = (trace.info.onlyMeans ? null : state.head) ?? "mean";
  const { head } = trace.resolve({ kind, head: wanted });
  const layer = state.layer ?? usualLayer(kinds[kind]);
  /** Without the mask, the model has read every token. */
  const writes = decodes && request.switches?.causal !== false;
  /**
   * @param {Kind} of
   * @param {Token[]} tokens
   * @param {number[]} always
   * @returns {import("./layout.js").Wanted}
   */
  const stack = (of, tokens, always) => ({
    kind: of,
    labels: tokens.map(marked),
    shown: unhidden(tokens, state, always),
    layers: kinds[of].numbers,
    focus: trace.resolve({ kind: of, layer }).layer,
    parts:
      of === "encoder" ? ["self", "feed"] : ["masked", ...(translates ? ["cross"] : []), "feed"],
    centre: position,
    writes: writes && of === kind,
  });
  const main = decodes
    ? stack(kind, [...keys, ...predicted.slice(-1)], [position, position + 1, keys.length])
    : stack(kind, keys, [position]);
  const encoder = translates ? stack("encoder", kinds.encoder.keys, []) : null;
  const source = encoder ?? main;
  const weights = await weightsOf(trace, { kind: encoder ? "cross" : kind, layer, head });
  const looks = rescale(row(weights, position), source.shown);
  if (encoder) encoder.centre = looks.best;
  return {
    ...{ trace, index, step, position, head, decodes, whyNoLens, temperatures, main, encoder },
    odds: answer.arrays.get(`odds/${index}`),
    guesses: lens.map((each) => each[index]),
    /** The last token that the model has read. */
    known: writes ? position : Infinity,
    /** What the chosen layer reads most: in the source, if there is one. */
    most: { ...looks, label: source.labels[looks.best], weight: looks.weights[looks.best] },
  };
}

/** @typedef {Awaited<ReturnType<typeof flowFacts>>} Facts */
/**
 * Its ends are columns. `best` is the token that gets most, among those folded into its key.
 * @typedef {{query: number, key: number, weight: number, best: {label: string, weight: number}}} Link
 */

/**
 * The weights of every open layer.
 * @param {Facts} facts
 * @param {import("./layout.js").Plan} plan
 */
export async function openLayers({ trace, head, main, encoder }, plan) {
  /** @type {[Kind, typeof main | null, typeof main, typeof plan.encoder][]} */
  const attentions = [
    [main.kind, main, main, plan.main],
    ["encoder", encoder, encoder ?? main, plan.encoder],
    ["cross", encoder, main, plan.main],
  ];
  const found = [];
  for (const [kind, from, to, stack] of attentions) {
    if (!from || !stack) continue;
    for (const { layer, focused } of stack.rows.filter(({ folded }) => !folded)) {
      const weights = await weightsOf(trace, { kind, layer, head });
      found.push({ kind, layer, focused, from, to, weights });
    }
  }
  return found;
}

/** @typedef {Awaited<ReturnType<typeof openLayers>>} OpenLayers */

/**
 * A stack's tokens that this step makes most of: those that blocks name, then other strong links.
 * @param {OpenLayers} layers
 * @param {import("./layout.js").Wanted} stack
 */
export function strongIn(layers, stack) {
  const rows = layers
    .filter(({ from }) => from === stack)
    .map(({ kind, focused, to, weights }) => ({
      ...rescale(row(weights, to.centre), stack.shown),
      rank: Number(!focused) + 2 * Number(kind === "encoder"),
    }))
    .sort((a, b) => a.rank - b.rank);
  const named = rows.filter(({ rank }) => rank <= rows[0].rank + 1).map(({ best }) => best);
  return [...named, ...strongest(rows[0].weights)];
}

/**
 * Every link into an open layer. A decoder has only the newest token's, as it computes no others.
 * @param {Facts} facts
 * @param {OpenLayers} layers
 * @param {import("./layout.js").Layout} layout
 * @returns {Map<string, Link[]>} by "kind/layer"
 */
export function flowLinks(facts, layers, { encoder, main }) {
  const columnsOf = (/** @type {Facts["main"]} */ stack) =>
    ((stack === facts.encoder && encoder) || main).columns;
  return new Map(
    layers.map(({ kind, layer, from, to, weights }) => {
      const columns = columnsOf(to);
      const queries = kind === "encoder" ? [...columns.keys()] : [groupOf(columns, facts.position)];
      const keys = from.labels.slice(0, weights.cols).map((label, i) => ({ label, members: [i] }));
      const links = queries.flatMap((query) => {
        const whole = row(regroup(weights, [columns[query]], keys), 0);
        const given = rescale(whole, from.shown).weights;
        return columnsOf(from).map(({ members }, key) => {
          const shares = members.map((each) => given[each] ?? 0); // the last token is never read
          const best = { label: from.labels[members[argmax(shares)]], weight: Math.max(...shares) };
          return { query, key, weight: sum(shares), best };
        });
      });
      return [`${kind}/${layer}`, links];
    }),
  );
}

/**
 * The step's candidates at a temperature, and the share left for all other tokens.
 * @param {Facts} facts
 * @param {number} temperature
 * @param {number} count
 */
export function oddsAt({ step, odds, temperatures }, temperature, count) {
  if (!step) return { shown: [], rest: 0 };
  const stop = argmax(temperatures.map((each) => -Math.abs(each - temperature)));
  const all = [...step.candidates, step.chosen].map((each, i) => ({
    ...each,
    probability: odds ? at(odds, i, stop) : each.probability,
  }));
  const top = all.slice(0, Math.min(count, step.candidates.length));
  const listed = top.some(({ id }) => id === step.chosen.id);
  const shown = listed ? top : [...top.slice(0, -1), ...all.slice(-1)];
  return { shown, rest: Math.max(0, 1 - sum(shown.map(({ probability }) => probability))) };
}

/**
 * Shares as percentages that add up to 100: the last is for whatever the others leave.
 * @param {number[]} shares
 */
export function printedShares(shares) {
  const tenths = shares.map((share) => Math.round(1000 * share));
  const rest = 1000 - sum(tenths);
  if (rest < 0) tenths[argmax(tenths)] += rest;
  return [...tenths, Math.max(0, rest)].map((each) =>
    each ? `${(each / 10).toFixed(1)}%` : "<0.1%",
  );
}
