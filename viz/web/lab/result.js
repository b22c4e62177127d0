// One run on the Train page: its recipe, its attention at some moment, and its model.

import { div, em, fill, fillOnChange, h, span } from "../core/dom.js";
import { at, fromRows, matrix, mean } from "../core/math.js";
import { controlsOf } from "../core/store.js";
import { button, toolbar } from "../draw/controls.js";
import { heatmap } from "../draw/heatmap.js";
import { save } from "../share/save.js";
import { isActive, recipeName, statusLine } from "./runs.js";

/** @typedef {import("./runs.js").Run} Run */

const BELOW_PLOT = 4.6; // em, for the guesses and the buttons

/**
 * @param {App} app
 * @param {(action: () => Promise<unknown>) => void} attempt shows what goes wrong
 */
export function resultPanel(app, attempt) {
  const [heading, status] = [h("h3"), h("p", { class: "player-status" })];
  const [plot, guesses, after] = [div("plot"), div("chips outcome"), toolbar()];
  const element = div("panel toy-run", heading, status, plot, guesses, after);

  /** @param {Run} run */
  function nextSteps({ key, name, source, snapshots }) {
    /** @param {() => unknown} action runs if the server still has the run, which a restart loses */
    const ifKept = (action) => () =>
      attempt(() => app.server.ask("training", { run: key, since: snapshots.length }).then(action));
    const download = async () =>
      save(`${name}.zip`, await app.server.bytes("download", { run: key }));
    const toy = { model: key, text: source.join(" "), experiment: true };
    return [
      span("field-name", `The model at step ${snapshots.at(-1)?.step}:`),
      ["Explore", "Decode", "Lab"].map((page) =>
        button(
          page,
          ifKept(() => app.open({ ...toy, page: page.toLowerCase() }, {})),
        ),
      ),
      button("Download", ifKept(download)),
    ];
  }

  /**
   * @param {Run} run
   * @param {{moment: number | null, colour: string, outOfTouch: boolean}} view
   */
  async function draw(run, { moment, colour, outOfTouch }) {
    const { snapshots, recipe, source, target } = run;
    const shown = snapshots.at(Math.min(moment ?? Infinity, snapshots.length - 1));
    const done = !isActive(run) && !!shown;
    fill(heading, h("i", { style: `background:${colour}` }), recipeName(recipe));
    status.textContent = outOfTouch
      ? "No word from the server. Trying again…"
      : statusLine(run, shown);
    fillOnChange(after, [run.key, done], () => done && nextSteps(run));
    plot.hidden = guesses.hidden = !shown;
    if (!shown) return;

    const train = controlsOf("train", app.store.state);
    const layer = Math.min(train.layer ?? Infinity, recipe.layers - 1);
    const only = train.head === null ? null : Math.min(train.head, recipe.heads - 1);
    const heads = shown.attention[layer]
      .filter((_, head) => only === null || head === only)
      .map(fromRows);
    const wanted = [...target, "<end>"];
    fill(
      guesses,
      h("span", { class: "field-name", title: "Each given the right digits so far" }, "Guesses:"),
      shown.guesses.map((guess, i) =>
        h(guess === wanted[i] ? "span" : "mark", { class: "chip" }, guess),
      ),
    );
    await heatmap(plot, {
      values: matrix(heads[0].rows, heads[0].cols, (r, c) =>
        mean(heads.map((each) => at(each, r, c))),
      ),
      rows: wanted,
      cols: [...source, "<end>"],
      legend: null, // the cells are printed, and the digits need the width to lie flat
      colTitle: `Input across, output down: layer ${layer}, ${only === null ? "mean" : `head ${only}`}`,
      height: app.heightBelow(plot, 20 + BELOW_PLOT * em(plot)),
    });
  }
  return { element, draw };
}
