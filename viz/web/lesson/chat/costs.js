// Chapter 15's calculators, which need no model: what length costs, and what a window saves.

import { t } from "../../core/captions.js";
import { notice, span } from "../../core/dom.js";
import { grouped, matrix, range, sum } from "../../core/math.js";
import { numberBox, toolbar } from "../../draw/controls.js";
import { curves } from "../../draw/curves.js";
import { heatmap } from "../../draw/heatmap.js";
import { figure, figures } from "../naming.js";
import { causalScores, costs, groupings, prefixed } from "./arithmetic.js";
import { sliders } from "./stage.js";

const LARGEST_SIZE = 512; // as in a link
const POINTS = 32;
const TOY_TOKENS = 16;
const TOY_LAYERS = 4;

/** @type {Scenes} */
export const SCENES = {
  async cost(scene) {
    const [plot, readout] = [scene.plot("cost"), figures()];
    const typed = scene.controls.sizes;
    const [layers, heads, kvHeads, width] = typed;
    const sizes = { layers, heads, kvHeads, width };
    const boxes = toolbar(
      [t("size.layers"), t("costs.heads"), t("costs.kv-heads"), t("heads.each")].map((label, i) =>
        numberBox(label, typed[i], { min: 1, max: LARGEST_SIZE, step: 1 }, (value) =>
          scene.adjust({ sizes: scene.controls.sizes.with(i, value) }),
        ),
      ),
    );
    boxes.classList.add("calculator");
    // The numbers stay as typed, since two boxes cannot be changed at once.
    const possible = heads % kvHeads === 0;
    scene.decide({ possible });
    if (!possible) {
      const choices = groupings(heads).join(", ");
      return scene.show(boxes, notice(t("costs.uneven", { heads, shared: kvHeads, choices })));
    }
    /** @type {import("./stage.js").Dial} */
    const length = {
      ...{ label: t("tokens"), min: 6, max: 20, value: scene.controls.log_tokens },
      set: (log_tokens) => ({ log_tokens }),
      format: (value) => grouped(2 ** value),
    };
    const { controls, draw } = sliders(scene, [length], (power) => {
      const { cacheBytes, scores, attention, rest } = costs(sizes, 2 ** power);
      scene.redraw(
        readout,
        figure(t("costs.cache"), "cache", prefixed(cacheBytes, "B")),
        figure(t("costs.scores"), "scores", prefixed(scores)),
        figure(t("costs.attention"), "attention", prefixed(attention)),
        figure(t("costs.rest"), "rest", prefixed(rest)),
      );
      const x = range(POINTS + 1).map((i) => (i * 2 ** power) / POINTS);
      const lines = /** @type {const} */ (["attention", "rest"]).map((name) => ({
        ...{ name: t(`costs.${name}`), x },
        y: x.map((tokens) => costs(sizes, tokens)[name]),
      }));
      const titles = { xTitle: t("tokens"), yTitle: t("costs.operations") };
      return curves(plot, { lines, ...titles, yFormat: "~s", height: scene.room(plot) });
    });
    scene.show(boxes, controls, plot, readout);
    await draw();
  },

  async window(scene) {
    const [plot, readout] = [scene.plot("window"), figures()];
    /** @type {import("./stage.js").Dial} */
    const dial = {
      ...{ label: t("costs.window"), min: 1, max: TOY_TOKENS, value: scene.controls.window },
      set: (window) => ({ window }),
    };
    const { controls, draw } = sliders(scene, [dial], (window) => {
      scene.decide({ travels: window > 1 });
      const mask = matrix(TOY_TOKENS, TOY_TOKENS, (r, c) => Number(c <= r && r - c < window));
      scene.redraw(
        readout,
        figure(t("costs.scores"), "scores", sum(mask.data)),
        figure(t("costs.whole"), "whole", causalScores(TOY_TOKENS)),
        figure(t("costs.window"), "window", window),
        figure(t("size.layers"), "layers", TOY_LAYERS),
        figure(t("costs.reach"), "reach", TOY_LAYERS * (window - 1)),
      );
      const rows = range(TOY_TOKENS).map(String);
      const titles = { rowTitle: t("query"), colTitle: t("key") };
      const look = { limit: 1.6, legend: null, shapeOnly: true, height: scene.room(plot) };
      return heatmap(plot, { values: mask, mask, rows, ...titles, ...look });
    });
    controls.prepend(span("toy-label", t("toy.shapes")));
    scene.show(controls, plot, readout);
    await draw();
  },
};
