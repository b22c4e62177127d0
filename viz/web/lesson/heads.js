// Chapter 5: many heads.

import { t } from "../core/captions.js";
import { div, em, h, span, widthOf } from "../core/dom.js";
import { argmax, at, fixed, fromRows, headOutput, multiply, range, row } from "../core/math.js";
import { BERT } from "../core/pronoun.js";
import { headColour } from "../core/theme.js";
import { group, regroup } from "../core/words.js";
import { numbered, segmented, select, toolbar } from "../draw/controls.js";
import { colourLimit, pixels, strip, vectorRow } from "../draw/pixels.js";
import { drawOverlay } from "../views/overlay.js";
import { Edges, weightMap } from "./labelled.js";
import { figure, figures, headFigures } from "./naming.js";
import { exercise, quiz } from "./quiz.js";

const CLEAR_LINK = 0.2;

/**
 * Every head of the chosen layer, and the key that each favours for the chosen token.
 * @param {Scene} scene
 */
async function wholeLayer(scene) {
  const focus = await scene.focus("variety");
  const heads = await Promise.all(
    range(focus.info.heads).map((head) => scene.trace.head({ ...focus.id, head })),
  );
  const favourites = heads.map(({ weights }) => argmax(row(weights, focus.token)));
  return { ...focus, heads, favourites, distinct: new Set(favourites).size };
}

/**
 * Every head's weights, with the tokens along the edges and its favourite beneath.
 * @param {Scene} scene
 * @param {HTMLElement} gallery
 * @param {Awaited<ReturnType<typeof wholeLayer>>} layer
 */
function drawGallery(scene, gallery, { heads, favourites, token, keys }) {
  const size = em(scene.stage);
  const across = Math.min(heads.length, scene.app.narrow ? 2 : 4);
  const down = Math.ceil(heads.length / across);
  const edges = new Edges(scene.stage, 0.78 * size);
  const width = (widthOf(gallery) - edges.widest(keys)) / across - 1.1 * size;
  const height = scene.app.narrow ? Infinity : scene.room(gallery) / down - 1.7 * size;
  /** @param {number} labels the height that the labels on top take */
  const cellUnder = (labels) => Math.min(width, height - labels) / keys.length;
  const allFit = edges.chosen(keys, cellUnder(edges.topHeight(keys)), token).all;
  const top = allFit ? edges.topHeight(keys) : 1.2 * edges.size;
  const cell = cellUnder(top);
  edges.sparse = !allFit;
  gallery.style.gridTemplateColumns = `auto repeat(${across}, minmax(0, 1fr))`;
  scene.redraw(
    gallery,
    heads.map(({ weights }, head) => [
      head % across === 0 &&
        h("div", { style: `padding-top:${top}px` }, edges.left(keys, cell, token)),
      div(
        "gallery-item",
        edges.top(keys, cell, favourites[head], top),
        weightMap({ values: weights, rows: keys, cols: keys }, cell, token),
        span(
          "favourite",
          h("b", { style: `color:${headColour(head)}` }, `${t("head")} ${head}`),
          ` → ${keys[favourites[head]]} ${fixed(at(weights, token, favourites[head]))}`,
        ),
      ),
    ]),
  );
}

/**
 * From "it", for each encoder head: the weights on three words.
 * @param {Trace} trace
 */
async function pronounLinks(trace) {
  const words = group(trace.info.kinds.encoder.keys, { merge: true });
  const find = (/** @type {string} */ label) => words.findIndex((word) => word.label === label);
  const it = words[find("it")];
  const targets = [find("animal"), find("street"), find("too") + 1].map((index) => words[index]);
  const links = [];
  for (const id of trace.headsOf("encoder")) {
    const [animal, street, adjective] = regroup(await trace.map(id), [it], targets).data;
    links.push({ id, animal, street, adjective });
  }
  return { it: it.members[0], links };
}

/** @type {Scenes} */
export const SCENES = {
  async "many-heads"(scene) {
    const layer = await wholeLayer(scene);
    const gallery = div("gallery");
    scene.show(
      toolbar(layer.tokenPicker, layer.layerMenu),
      gallery,
      figures(
        figure(t("token"), "token", layer.name),
        figure(t("heads"), "heads", layer.heads.length),
        figure(t("heads.distinct"), "distinct", layer.distinct),
      ),
    );
    drawGallery(scene, gallery, layer);
  },

  async concatenate(scene) {
    const { id, heads, token, tokenPicker, layerMenu } = await wholeLayer(scene);
    const outputs = heads.map((head) => headOutput(head, token));
    const joined = outputs.flatMap((z) => [...z]);
    const { w_o } = await scene.weights(id.layer);
    const limit = colourLimit(joined);
    scene.show(
      toolbar(tokenPicker, layerMenu),
      div(
        "rows tight",
        div(
          "head-outputs",
          outputs.map((z, head) =>
            div("", h("b", { class: "role-z" }, "z", h("sub", {}, head)), strip(z, "z", limit)),
          ),
        ),
        span("flow-arrow", "↓"),
        vectorRow(t("heads.joined"), joined, "z", limit),
        div(
          "vector-row",
          span("vector-name role-o", "× W", h("sub", {}, "O")),
          div("framed tall role-o", pixels(w_o)),
          span("numbers", `${w_o.rows} × ${w_o.cols}`),
        ),
        vectorRow(t("heads.output"), multiply(fromRows([joined]), w_o).data, "o"),
      ),
      figures(
        figure(t("heads.each"), "dk", outputs[0].length),
        figure(t("heads.together"), "width", joined.length),
      ),
    );
  },

  async pronoun(scene) {
    const { controls, state, app } = scene;
    const hasBert = app.context.models.includes(BERT);
    const demos = await scene.demos();
    const model = controls.bert && hasBert ? BERT : demos.model;
    const { ending } = controls;
    const traces = await Promise.all(
      [demos.tired, demos.wide].map((text) => scene.load({ text }, model)),
    );
    const [tired, wide] = await Promise.all(traces.map(pronounLinks));
    const trace = traces[Number(ending === "wide")];
    const { it, links } = ending === "wide" ? wide : tired;
    const { layers, heads } = trace.info.kinds.encoder;

    const flips = tired.links.map((a, i) => {
      const b = wide.links[i];
      return a.animal > Math.max(CLEAR_LINK, a.street) && b.street > Math.max(CLEAR_LINK, b.animal)
        ? a.animal - a.street + b.street - b.animal
        : 0;
    });
    const flipper = flips.some(Boolean) ? tired.links[argmax(flips)].id : null;
    const best = flipper ?? tired.links[argmax(tired.links.map(({ animal }) => animal))].id;
    const layer = Math.min(state.layer ?? best.layer, layers - 1);
    const inLayer = links.filter(({ id }) => id.layer === layer);
    const first = layer === best.layer ? best.head : argmax(inLayer.map(({ animal }) => animal));
    const second = argmax(inLayer.map(({ id, adjective }) => (id.head === first ? -1 : adjective)));
    const shown = { one: [first], two: [first, second] }[controls.heads] ?? range(heads);
    const isFlipper = flipper?.layer === layer;
    scene.decide({
      flips: isFlipper,
      elsewhere: !!flipper && !isFlipper,
      steady: !flipper,
      bert: hasBert,
    });

    const { shown: isShown, reveal } = exercise(scene);
    if (!isShown) {
      const sentence = (/** @type {string} */ text) =>
        div(
          "sentence-box",
          text
            .split(/\b(it|tired|wide)\b/)
            .map((part, i) => (i % 2 ? span("warning", part) : part)),
        );
      return scene.show(div("centred asking", [demos.tired, demos.wide].map(sentence), reveal));
    }
    const plot = scene.plot("lines");
    scene.show(
      toolbar(
        segmented(
          t("sentence"),
          [
            ["tired", "tired"],
            ["wide", "wide"],
          ],
          ending,
          (value) => scene.adjust({ ending: value }),
        ),
        segmented(
          t("heads"),
          ["one", "two", "all"].map((name) => [name, t(`heads.${name}`)]),
          controls.heads,
          (value) => scene.adjust({ heads: value }),
        ),
        select(t("layer"), numbered(layers), layer, (value) => app.store.set({ layer: value })),
        hasBert &&
          segmented(
            t("model"),
            [
              [false, demos.model],
              [true, "BERT"],
            ],
            model === BERT,
            (bert) => scene.adjust({ bert }),
          ),
      ),
      figures(
        model !== app.context.model && !hasBert && figure(t("model"), "model", model),
        headFigures({ layer, head: first }),
        figure("it → animal", "animal", fixed(inLayer[first].animal)),
        figure("it → street", "street", fixed(inLayer[first].street)),
        shown.length > 1 &&
          shown.map((head) => h("b", { style: `color:${headColour(head)}` }, `■\u00a0${head}`)),
      ),
      plot,
    );
    await drawOverlay(
      plot,
      trace,
      shown.map((head) => ({ kind: "encoder", layer, head })),
      { merge: true, only: it, height: scene.room(plot) },
    );
  },

  async "heads-quiz"(scene) {
    const { id, info } = await scene.focus("variety");
    const [{ w_o }, { ours }] = await Promise.all([scene.weights(id.layer), scene.anatomy()]);
    const { d_k: dk, d_model: width } = ours;
    quiz(scene, {
      given: figures(
        figure(t("heads"), "heads", info.heads),
        figure(t("heads.each"), "dk", dk),
        figure(t("size.width"), "width", width),
      ),
      choices: [
        `${dk} × ${dk}`,
        `${dk} × ${width}`,
        `${width} × ${width}`,
        `${info.heads} × ${width}`,
      ],
      right: `${w_o.rows} × ${w_o.cols}`,
      evidence: [
        div("framed square role-o", pixels(w_o)),
        figures(figure(t("heads.together"), "joined", info.heads * dk)),
      ],
    });
  },
};
