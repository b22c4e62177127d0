// Chapter 5: many heads.

import { t } from "../core/captions.js";
import { div, h, span } from "../core/dom.js";
import { argmax, at, fixed, fromRows, headOutput, multiply, range, row } from "../core/math.js";
import { BERT, pronounSentence } from "../core/pronoun.js";
import { headColour } from "../core/theme.js";
import { group, regroup } from "../core/words.js";
import { bars } from "../draw/bars.js";
import { numbered, segmented, select, toolbar } from "../draw/controls.js";
import { colourLimit, pixels, strip, vectorRow } from "../draw/pixels.js";
import { drawOverlay } from "../views/overlay.js";
import { quiz } from "./quiz.js";

const CLEAR_LINK = 0.2;

/**
 * Every head of the chosen layer, and the key that each favours for the chosen token.
 * @param {Scene} scene
 */
async function wholeLayer(scene) {
  const focus = scene.focus("encoder");
  const heads = await Promise.all(
    range(focus.info.heads).map((head) => scene.trace.head({ ...focus.id, head })),
  );
  const favourites = heads.map(({ weights }) => argmax(row(weights, focus.token)));
  const distinct = new Set(favourites).size;
  scene.facts({
    token: focus.name,
    layer: focus.id.layer,
    heads: heads.length,
    dk: focus.info.width,
    width: heads.length * focus.info.width,
    distinct,
  });
  return { ...focus, heads, favourites, distinct };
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

/** @type {Record<string, (scene: Scene) => Promise<void>>} */
export const SCENES = {
  async "many-heads"(scene) {
    const { heads, favourites, token, keys, tokenPicker, layerMenu } = await wholeLayer(scene);
    const mark = `top:${(100 * token) / keys.length}%;height:${100 / keys.length}%`;
    const gallery = div(
      "gallery",
      heads.map(({ weights }, head) =>
        div(
          "gallery-item",
          h("b", { style: `color:${headColour(head)}` }, `${t("head")} ${head}`),
          div(
            "framed",
            pixels(weights, { scale: "weight" }),
            h("div", { class: "mark", style: mark }),
          ),
          span("", `→ ${keys[favourites[head]]} ${fixed(at(weights, token, favourites[head]))}`),
        ),
      ),
    );
    scene.show(toolbar(tokenPicker, layerMenu), gallery);
    gallery.style.height = `${scene.room(gallery)}px`;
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
        "rows",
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
    );
  },

  async pronoun(scene) {
    const { controls, state, app } = scene;
    const hasBert = app.context.models.includes(BERT);
    const model = controls.bert && hasBert ? BERT : "en-fr";
    const { ending } = controls;
    const traces = await Promise.all(
      ["tired", "wide"].map((each) => scene.load({ text: pronounSentence(each) }, model)),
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
    scene.facts({
      layer,
      head: first,
      animal: fixed(inLayer[first].animal),
      street: fixed(inLayer[first].street),
      verdict: flipper
        ? t("pronoun.flips", { layer: flipper.layer, head: flipper.head })
        : t("pronoun.steady"),
    });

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
              [false, "en-fr"],
              [true, "BERT"],
            ],
            model === BERT,
            (bert) => {
              scene.adjust({ bert });
              app.store.set({ layer: null });
            },
          ),
      ),
      toolbar(
        span("field-name", t("heads")),
        shown.map((head) => h("b", { style: `color:${headColour(head)}` }, `■ ${head}`)),
        !hasBert && span("quiet", t("model.absent", { model: BERT })),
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
    const { heads, favourites, distinct, keys, token } = await wholeLayer(scene);
    quiz(
      scene,
      range(Math.min(heads.length, keys.length)).map((i) => i + 1),
      distinct,
      bars(
        heads.map(({ weights }, head) => {
          const value = at(weights, token, favourites[head]);
          return {
            label: `${t("head")} ${head} → ${keys[favourites[head]]}`,
            value,
            text: fixed(value),
          };
        }),
      ),
    );
  },
};
