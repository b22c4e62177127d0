// Chapter 1: the model as a box that opens, and the map that stays on afterwards.

import { t } from "../core/captions.js";
import { div, h, span } from "../core/dom.js";
import { grouped, range } from "../core/math.js";
import { bars } from "../draw/bars.js";
import { button } from "../draw/controls.js";
import { quiz } from "./quiz.js";

const arrow = (direction = "→") => span("flow-arrow", direction);

/**
 * The path through the model. Each part leads to the step that explains it.
 * @param {string[]} lit
 * @param {(step: string) => void} go
 */
export function youAreHere(lit, go) {
  /**
   * @param {string} id
   * @param {string} step
   */
  const part = (id, step) =>
    button(t(`part.${id.replace(/^(en|de)coder-/, "")}`), () => go(step), {
      class: lit.includes(id) ? "lit" : "",
      "data-key": id,
      "aria-current": lit.includes(id) ? "location" : null,
    });
  return h(
    "nav",
    { class: "map", "aria-label": t("map") },
    part("embedding", "pieces"),
    part("position", "shuffle"),
    arrow(),
    div(
      "map-stack",
      span("quiet", t("part.encoder")),
      part("self", "qkv"),
      part("encoder-feed", "residual"),
    ),
    arrow(),
    div(
      "map-stack",
      span("quiet", t("part.decoder")),
      part("masked", "mask"),
      part("cross", "cross"),
      part("decoder-feed", "feed-forward"),
    ),
    arrow(),
    part("softmax", "logits"),
  );
}

/**
 * @param {Scene} scene
 * @param {number} depth 0 is the closed box; 3 shows one layer's sublayers
 */
async function diagram(scene, depth) {
  const { trace } = scene;
  const { ours } = (await scene.ask("anatomy")).header;
  const n = trace.info.kinds.encoder.keys.length;
  const m = trace.info.steps.length;
  const deeper = () =>
    scene.app.store.set({ at: ["box", "halves", "stacks", "sublayers", "box"][depth + 1] });
  /**
   * @param {string} name
   * @param {string} note
   */
  const block = (name, note, role = "") =>
    div(`part ${role}`, h("b", {}, name), span("quiet", note));
  const count = (/** @type {number} */ value) => t("box.parameters", { count: grouped(value) });

  /** @param {"encoder" | "decoder"} stack */
  function half(stack) {
    const tokens = stack === "encoder" ? n : m;
    const shape = `${tokens} × ${ours.d_model}`;
    const sublayers = [...(stack === "encoder" ? ["self"] : ["masked", "cross"]), "feed"];
    const inside = [
      [],
      [span("quiet", count(ours.layers * ours[`${stack}_layer`]))],
      range(ours.layers).map((layer) =>
        block(`${t("layer")} ${layer}`, count(ours[`${stack}_layer`])),
      ),
      sublayers.map((name) => [
        block(
          t(`part.${name}`),
          grouped(name === "feed" ? ours.feed_forward : ours.attention),
          name,
        ),
        block(t("part.norm"), grouped(ours.norm), "thin"),
      ]),
    ][depth];
    return h(
      "button",
      { class: "box", onclick: deeper, "data-key": stack },
      h("b", { class: "box-name" }, t(`part.${stack}`), depth === 3 && ` × ${ours.layers}`),
      depth > 1 && span("shape role-x", `${shape} ↓`),
      inside,
      span("shape role-z", `↓ ${shape}`),
    );
  }

  scene.facts({ n, m, width: ours.d_model, layers: ours.layers, total: grouped(ours.total) });
  scene.show(
    div(
      `diagram depth-${depth}`,
      div("sentence-box", trace.info.request.text),
      arrow("↓"),
      depth === 0
        ? h(
            "button",
            { class: "box closed", onclick: deeper, "data-key": "encoder" },
            h("b", { class: "box-name" }, "Transformer"),
            t("box.open"),
          )
        : div("halves", half("encoder"), arrow(), half("decoder")),
      arrow("↓"),
      div("sentence-box out", trace.info.output),
    ),
  );
}

/** @type {Record<string, (scene: Scene) => Promise<void>>} */
export const SCENES = {
  box: (scene) => diagram(scene, 0),
  halves: (scene) => diagram(scene, 1),
  stacks: (scene) => diagram(scene, 2),
  sublayers: (scene) => diagram(scene, 3),

  async sizes(scene) {
    const { ours, paper } = (await scene.ask("anatomy")).header;
    /** @type {[string, (size: Record<string, number>) => string][]} */
    const rows = [
      ["size.layers", (size) => `${size.layers} + ${size.layers}`],
      ["size.width", (size) => grouped(size.d_model)],
      ["size.heads", (size) => `${size.heads} × ${size.d_k}`],
      ["size.feed", (size) => grouped(size.d_ff)],
      ["size.vocabulary", (size) => grouped(size.vocab_size)],
      ["size.total", (size) => grouped(size.total)],
    ];
    scene.facts({ ratio: Math.round(paper.total / ours.total) });
    scene.show(
      h(
        "table",
        { class: "facts" },
        h(
          "thead",
          {},
          h(
            "tr",
            {},
            h("td"),
            h("th", { scope: "col" }, t("size.ours")),
            h("th", { scope: "col" }, t("size.paper")),
          ),
        ),
        h(
          "tbody",
          {},
          rows.map(([key, value]) =>
            h(
              "tr",
              {},
              h("th", { scope: "row" }, t(key)),
              h("td", {}, value(ours)),
              h("td", {}, value(paper)),
            ),
          ),
        ),
      ),
    );
  },

  async "box-quiz"(scene) {
    const { layers, heads } = scene.trace.info.kinds.encoder;
    const counts = scene.trace.kinds.map((kind) => ({
      label: t(`kind.${kind}`),
      value: scene.trace.headsOf(kind).length,
    }));
    const total = counts.reduce((soFar, { value }) => soFar + value, 0);
    scene.facts({ layers, heads, total });
    quiz(
      scene,
      [1, 2, 3, 4].map((kinds) => kinds * layers * heads),
      total,
      bars(
        counts.map((each) => ({ ...each, text: String(each.value) })),
        total,
      ),
    );
  },
};
