// Chapter 2: tokens and embeddings.

import { t } from "../core/captions.js";
import { div, h, span } from "../core/dom.js";
import { ascending, dot, fixed, grouped, norm, range, row } from "../core/math.js";
import { marked } from "../core/words.js";
import { bars } from "../draw/bars.js";
import { toolbar } from "../draw/controls.js";
import { vectorRow } from "../draw/pixels.js";
import { figure, figures, shows } from "./naming.js";
import { countByEye } from "./numbers.js";
import { quiz } from "./quiz.js";

const MANY_TOKENS = 20;

/**
 * Each token over its id. The pieces of a word stand close together.
 * @param {Token[]} tokens
 */
function pieces(tokens, withIds = true) {
  /** @type {Token[][]} */
  const words = [];
  for (const token of tokens) {
    if (token.continues) words[words.length - 1].push(token);
    else words.push([token]);
  }
  const piece = (/** @type {Token} */ token) =>
    div("piece", h("b", {}, marked(token)), withIds && span("quiet", token.id));
  return div(
    `pieces ${tokens.length > MANY_TOKENS ? "many" : ""}`,
    words.map((word) => div("word", word.map(piece))),
  );
}

/**
 * How the reader's sentence is written decides what can be said of its tokens.
 * @param {Scene} scene
 */
function readSentence(scene) {
  const { keys } = scene.trace.info.kinds.encoder;
  const { text } = scene.trace.info.request;
  const { spaced, count } = countByEye(text);
  scene.decide({ spaced, dotted: keys.some((token) => token.continues) });
  const sentence = div(`sentence-box ${keys.length > MANY_TOKENS ? "long" : ""}`, text);
  return { keys, sentence, spaced, count };
}

/** @type {Scenes} */
export const SCENES = {
  async pieces(scene) {
    const { keys, sentence } = readSentence(scene);
    const { ours } = await scene.anatomy();
    scene.show(
      div(
        "centred",
        sentence,
        span("flow-arrow", "↓"),
        pieces(keys),
        h("p", { class: "hint centre" }, t("tokens.ids")),
        figures(
          figure(t("tokens"), "n", keys.length),
          figure(t("size.vocabulary"), "vocabulary", grouped(ours.vocab_size)),
        ),
      ),
    );
  },

  async vectors(scene) {
    const { token, name, info, tokenPicker } = await scene.focus("neighbours");
    const [embeddings] = await scene.trace.arrays("encoder/embeddings");
    const neighbours = (await scene.anatomy()).neighbours[token];
    scene.show(
      toolbar(tokenPicker),
      div("rows", vectorRow(shows("token", name), row(embeddings, token), "x")),
      figures(
        figure(t("tokens.row"), "id", info.keys[token].id),
        figure(t("size.width"), "width", embeddings.cols),
      ),
      h("h3", {}, t("tokens.nearest")),
      bars(
        neighbours.map(([label, value], place) => ({
          label: place ? label : shows("nearest", label),
          value,
          text: place ? fixed(value) : shows("cosine", fixed(value)),
          lit: !place,
        })),
      ),
    );
  },

  async layers(scene) {
    const { token, name, info, tokenPicker } = await scene.focus("context");
    const states = await scene.trace.arrays(
      "encoder/sum",
      ...range(info.layers).map((layer) => `encoder/${layer}/feed_forward/output`),
    );
    const vectors = states.map((state) => row(state, token));
    const [first, last] = [vectors[0], vectors[info.layers]];
    scene.show(
      toolbar(tokenPicker),
      div(
        "rows tight",
        vectors.map((vector, index) => [
          index > 0 && span("flow-arrow", "↓"),
          vectorRow(
            index ? t("tokens.output", { layer: index - 1 }) : t("tokens.input"),
            vector,
            index ? "z" : "x",
          ),
        ]),
      ),
      figures(
        figure(t("token"), "token", name),
        figure(t("tokens.cosine"), "cosine", fixed(dot(first, last) / (norm(first) * norm(last)))),
      ),
    );
  },

  async "tokens-quiz"(scene) {
    const { keys, sentence, spaced, count } = readSentence(scene);
    const n = keys.length;
    quiz(scene, {
      given: [
        sentence,
        figures(
          figure(t(spaced ? "tokens.words" : "tokens.characters"), "count", count),
          figure(t("tokens.pieces"), "pieces", keys.filter(({ special }) => !special).length),
        ),
      ],
      choices: ascending(count, count + 1, n - 1, n, n + 1),
      right: n,
      evidence: pieces(keys, false),
    });
  },
};
