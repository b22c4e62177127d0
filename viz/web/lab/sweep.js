// Switch off each head in turn, and map which ones this output depends on.

import { div, fill, h, hint, messageOf, notice } from "../core/dom.js";
import { largestMagnitude, matrix, range } from "../core/math.js";
import { button } from "../draw/controls.js";
import { heatmap } from "../draw/heatmap.js";
import { headRanking, nothingPredicted, toggled, twoColumns } from "./parts.js";

const TITLE = "Log-probability that the output loses without each head";

/**
 * @param {HTMLElement} root
 * @param {App} app
 * @returns {Page}
 */
export function mount(root, app) {
  const { store } = app;
  const { controls, picture } = twoColumns(root);
  const plot = div("plot");
  picture.append(h("h2", {}, TITLE), plot);
  /** @type {{subject: string, effects: number[][], problem: string} | null} */
  let sweep = null;

  /**
   * A layer at a time, so that other visitors get their turn.
   * @param {NonNullable<typeof sweep>} mine
   * @param {object} origin
   * @param {{kind: Kind, layer: number}[]} layers
   */
  async function run(mine, origin, layers) {
    try {
      for (const layer of layers) {
        if (sweep !== mine) return;
        mine.effects.push((await app.server.ask("sweep", { ...origin, ...layer })).header);
        app.refresh();
      }
    } catch (error) {
      mine.problem = messageOf(error);
      app.refresh();
    }
  }

  async function update() {
    const { trace } = app;
    const { model, request } = trace.origin;
    picture.hidden = !trace.info.steps.length;
    if (picture.hidden) return fill(controls, notice(nothingPredicted(app)));
    // The map stays that of the model with all its heads, so that clicking it does not restart it.
    const origin = {
      model,
      request: { ...request, switches: { ...request.switches, ablate: [] } },
    };
    const subject = JSON.stringify([
      model,
      { ...request, switches: null },
      store.state.block,
      store.state.off,
    ]);
    const layers = trace.kinds.flatMap((kind) =>
      range(trace.info.kinds[kind].layers).map((layer) => ({ kind, layer })),
    );
    if (sweep?.subject !== subject) {
      run((sweep = { subject, effects: [], problem: "" }), origin, layers);
    }

    const { effects, problem } = sweep;
    const heads = Math.max(...trace.kinds.map((kind) => trace.info.kinds[kind].heads));
    const ranked = effects
      .flatMap((line, i) => line.map((score, head) => ({ ...layers[i], head, score })))
      .sort((a, b) => b.score - a.score);
    const toggle = (/** @type {HeadId} */ { kind, layer, head }) =>
      store.set({ ablate: toggled(store.state.ablate, [kind, layer, head]) });
    const total = trace.kinds.flatMap((kind) => trace.headsOf(kind)).length;
    fill(
      controls,
      h(
        "label",
        { class: "field wide" },
        h("progress", { max: total, value: ranked.length }),
        `${ranked.length} of ${total} heads tested`,
      ),
      problem && [
        notice(problem, "error"),
        button("Try again", () => ((sweep = null), app.refresh())),
      ],
      h("h3", {}, "The heads that matter most"),
      headRanking(ranked, null, toggle),
      hint(
        "Each cell is one more run of the model. A loss of 0.69 halves the output's probability; below 0, the head was in the way. Click a head to switch it off.",
      ),
    );
    const values = matrix(layers.length, heads, (r, c) => effects[r]?.[c] ?? 0);
    await heatmap(plot, {
      values,
      shown: effects.length,
      rows: layers.map(({ kind, layer }) => `${kind} L${layer}`),
      cols: range(heads).map(String),
      colTitle: "Head",
      scale: "signed",
      limit: largestMagnitude(values.data) || 1,
      height: app.heightBelow(plot, 24),
      onClick: (r, head) => toggle({ ...layers[r], head }),
    });
    app.exportable = { picture: plot, title: TITLE };
  }
  return { update, dispose: () => (sweep = null) };
}
