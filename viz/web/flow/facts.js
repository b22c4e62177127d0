// What Flow shows at one step: whose tokens, which weights, and each layer's guess.

import { argmax, at, range, sum } from "../core/math.js";
import { groupOf, marked, regroup, resolveToken } from "../core/words.js";

/** Whether the trace has whole stacks, from their inputs up. A recorded module's has not. */
export const hasFlow = (/** @type {Trace} */ { info }) =>
  info.predicted.length > 0 || (!!info.encoder && !info.decoder);

/**
 * One layer's weights. A head that the layer lacks gives way to the nearest.
 * @param {Trace} trace
 * @param {Choice} wish
 */
async function weightsOf(trace, wish) {
  const choice = trace.resolve(wish);
  await trace.fetchTogether(choice);
  return trace.map(choice);
}

/**
 * The source token that this step's top layer looks at most, words before punctuation.
 * @param {Trace} trace
 * @param {Choice["head"]} head
 * @param {number} position
 */
async function mostWatched(trace, head, position) {
  const { keys, numbers } = trace.info.kinds.cross;
  const weights = await weightsOf(trace, { kind: "cross", layer: Math.max(...numbers), head });
  const isWord = (/** @type {Token} */ token) => !token.special && /[\p{L}\p{N}]/u.test(token.text);
  return argmax(keys.map((token, key) => at(weights, position, key) + Number(isWord(token))));
}

/**
 * @param {Trace} trace
 * @param {State} state
 * @param {number} index the step
 */
export async function flowFacts(trace, state, index) {
  const { kinds, steps, predicted, answers, request } = trace.info;
  const answer = await trace.server.ask("flow", trace.origin);
  /** @type {FlowHeader} */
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
  const wish = (trace.info.onlyMeans ? null : state.head) ?? "mean";
  const { head } = trace.resolve({ kind, head: wish });
  /**
   * @param {Kind} of
   * @param {Token[]} tokens
   * @param {number} centre
   * @returns {import("./layout.js").Wanted}
   */
  const stack = (of, tokens, centre) => ({
    kind: of,
    labels: tokens.map(marked),
    layers: kinds[of].numbers,
    parts:
      of === "encoder" ? ["self", "feed"] : ["masked", ...(translates ? ["cross"] : []), "feed"],
    centre,
  });
  const watched = translates ? await mostWatched(trace, head, position) : 0;
  return {
    ...{ trace, index, step, position, head, decodes, whyNoLens, temperatures },
    odds: answer.arrays.get(`odds/${index}`),
    guesses: lens.map((layer) => layer[index]),
    /** The last token whose name gives nothing away. Without the mask, all have been seen. */
    known: decodes && request.switches?.causal !== false ? position : Infinity,
    main: stack(kind, decodes ? [...keys, ...predicted.slice(-1)] : keys, position),
    encoder: translates ? stack("encoder", kinds.encoder.keys, watched) : null,
  };
}

/** @typedef {Awaited<ReturnType<typeof flowFacts>>} Facts */
/** @typedef {{query: number, key: number, weight: number}} Link its ends are columns */

/**
 * Every link into an open layer. A decoder has only the newest token's, as it computes no others.
 * @param {Facts} facts
 * @param {import("./layout.js").Layout} layout
 * @returns {Promise<Map<string, Link[]>>} by "kind/layer"
 */
export async function flowLinks({ trace, head, position }, { encoder, main }) {
  const found = new Map();
  const attentions = [
    { kind: main.kind, from: main, to: main },
    ...(encoder ? [{ kind: encoder.kind, from: encoder, to: encoder }] : []),
    ...(encoder ? [{ kind: /** @type {Kind} */ ("cross"), from: encoder, to: main }] : []),
  ];
  for (const { kind, from, to } of attentions) {
    const queries = kind === "encoder" ? range(to.columns.length) : [groupOf(to.columns, position)];
    for (const { layer } of to.rows.filter(({ folded }) => !folded)) {
      const weights = await weightsOf(trace, { kind, layer, head });
      // The last token that is written has a column, and is never read.
      const read = from.columns.map(({ label, members }) => ({
        label,
        members: members.filter((key) => key < weights.cols),
      }));
      const rows = queries.map((query) => to.columns[query]);
      const cells = regroup(weights, rows, read);
      const links = queries.flatMap((query, r) =>
        read.map((_, key) => ({ query, key, weight: at(cells, r, key) })),
      );
      found.set(`${kind}/${layer}`, links);
    }
  }
  return found;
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
  const all = [...step.candidates, step.chosen].map((each, row) => ({
    ...each,
    probability: odds ? at(odds, row, stop) : each.probability,
  }));
  const top = all.slice(0, Math.min(count, step.candidates.length));
  const listed = top.some(({ id }) => id === step.chosen.id);
  const shown = listed ? top : [...top.slice(0, -1), ...all.slice(-1)];
  return { shown, rest: Math.max(0, 1 - sum(shown.map(({ probability }) => probability))) };
}
