// Chapter 2: tokens and embeddings.

import { t } from "../core/captions.js";
import { div, h, span } from "../core/dom.js";
import { ascending, dot, fixed, grouped, norm, range, row } from "../core/math.js";
import { group, marked } from "../core/words.js";
import { bars } from "../draw/bars.js";
import { toolbar } from "../draw/controls.js";
import { vectorRow } from "../draw/pixels.js";
import { quiz } from "./quiz.js";

/** @param {Token[]} tokens */
function pieces(tokens) {
  return div(
    `pieces ${tokens.length > 20 ? "many" : ""}`,
    group(tokens, { merge: true }).map(({ members }) =>
      div(
        "word",
        members.map((index) =>
          div("piece", h("b", {}, marked(tokens[index])), span("quiet", tokens[index].id)),
        ),
      ),
    ),
  );
}

/** @type {Record<string, (scene: Scene) => Promise<void>>} */
export const SCENES = {
  async pieces(scene) {
    const { keys } = scene.trace.info.kinds.encoder;
    const { ours } = (await scene.ask("anatomy")).header;
    scene.facts({ n: keys.length, vocabulary: grouped(ours.vocab_size) });
    scene.show(
      div("sentence-box", scene.trace.info.request.text),
      span("flow-arrow", "↓"),
      pieces(keys),
      h("p", { class: "hint centre" }, t("tokens.ids")),
    );
  },

  async vectors(scene) {
    const { token, name, info, tokenPicker } = scene.focus("encoder");
    const [embeddings] = await scene.trace.arrays("encoder/embeddings");
    /** @type {[string, number][]} */
    const neighbours = (await scene.ask("anatomy")).header.neighbours[token];
    scene.facts({
      token: name,
      id: info.keys[token].id,
      width: embeddings.cols,
      nearest: neighbours[0][0],
      cosine: fixed(neighbours[0][1]),
    });
    scene.show(
      toolbar(tokenPicker),
      div("rows", vectorRow(name, row(embeddings, token), "x")),
      h("h3", {}, t("tokens.nearest")),
      bars(neighbours.map(([label, value]) => ({ label, value, text: fixed(value) }))),
    );
  },

  async layers(scene) {
    const { token, name, info, tokenPicker } = scene.focus("encoder");
    const states = await scene.trace.arrays(
      "encoder/sum",
      ...range(info.layers).map((layer) => `encoder/${layer}/feed_forward/output`),
    );
    const vectors = states.map((state) => row(state, token));
    const last = vectors[info.layers];
    scene.facts({
      token: name,
      cosine: fixed(dot(vectors[0], last) / (norm(vectors[0]) * norm(last))),
    });
    scene.show(
      toolbar(tokenPicker),
      div(
        "rows",
        vectors.map((vector, index) => [
          index > 0 && span("flow-arrow", `↓ ${t("layer")} ${index - 1}`),
          vectorRow(
            index ? t("tokens.output", { layer: index - 1 }) : t("tokens.input"),
            vector,
            index ? "z" : "x",
          ),
        ]),
      ),
    );
  },

  async "tokens-quiz"(scene) {
    const { keys } = scene.trace.info.kinds.encoder;
    const n = keys.length;
    const words = scene.trace.info.request.text.trim().split(/\s+/).length;
    scene.facts({ words, n });
    quiz(scene, ascending(words, words + 1, n, n + 2), n, pieces(keys));
  },
};
