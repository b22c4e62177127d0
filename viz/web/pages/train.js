// Train: watch a tiny Transformer learn a task, and its attention form.

import { div, fill, fillOnChange, h, messageOf, notice, span } from "../core/dom.js";
import { NO_EXPERIMENT } from "../core/experiment.js";
import { at, fixed, fromRows, matrix, mean, percent } from "../core/math.js";
import { initialOf } from "../core/store.js";
import { button, checkbox, numbered, segmented, select, toolbar } from "../draw/controls.js";
import { curves } from "../draw/curves.js";
import { heatmap } from "../draw/heatmap.js";
import { save } from "../share/save.js";

/**
 * @typedef {{task: string, heads: number, layers: number, positions: boolean}} Recipe
 * @typedef {{step: number, seconds: number, loss: number, accuracy: number, guesses: string[],
 *   attention: number[][][][]}} Snapshot
 * @typedef {{key: string, state: string, ahead: number, recipe: Recipe, steps: number, source:
 *   string[], target: string[], snapshots: Snapshot[]}} Run
 */

const POLL_MS = 350;
const TASKS = /** @type {Record<string, string>} */ ({
  copy: "3 1 4 → 3 1 4",
  reverse: "3 1 4 → 4 1 3",
  sort: "3 1 4 → 1 3 4",
});
const isActive = (/** @type {Run | null} */ run) =>
  !!run && ["waiting", "training"].includes(run.state);
const counts = (/** @type {number[]} */ values) =>
  values.map((value) => /** @type {[number, string]} */ ([value, String(value)]));

/**
 * @param {Run} run
 * @param {Snapshot | undefined} shown
 */
function statusLine({ state, ahead }, shown) {
  if (state === "cancelled") return "Stopped before it began.";
  if (!shown) return ahead > 1 ? `Waiting: ${ahead - 1} ahead of you in the queue.` : "Starting…";
  return `${{ training: "Training", stopped: "Stopped" }[state] ?? "Finished"}. Step ${shown.step}, ${fixed(shown.seconds, 0)} s: loss ${fixed(shown.loss, 3)}, ${percent(shown.accuracy)} exactly right.`;
}

/**
 * @param {HTMLElement} root
 * @param {App} app
 * @returns {Page}
 */
export function mount(root, app) {
  const { store, server } = app;
  const choose = (/** @type {Partial<State["train"]>} */ changes) => store.adjust("train", changes);
  /** @type {Run | null} */
  let run = null;
  let following = "";
  let problem = "";

  const settings = div("card train-settings");
  const after = toolbar();
  const menus = toolbar();
  const guesses = div("chips");
  const status = h("p", { class: "player-status" });
  const scrubber = h("input", {
    type: "range",
    min: 0,
    "aria-label": "Moment of the run",
    oninput: () => choose({ moment: scrubber.valueAsNumber }),
  });
  const [loss, accuracy, attention] = [div("plot"), div("plot"), div("plot")];
  const picture = div(
    "panels picture",
    div("panel", loss, accuracy),
    div("panel", menus, attention, guesses),
  );
  const results = div(
    "card",
    div("player-controls", status, div("field scrubber", scrubber), after),
    picture,
  );
  const welcome = div(
    "card train-welcome",
    h("h2", {}, "Watch attention form"),
    h(
      "p",
      {},
      "Press Train. The same Transformer as the translator, only tiny, starts from random numbers and learns the task from fresh sequences of 4 to 8 digits.",
    ),
    h(
      "p",
      {},
      "Its cross-attention begins as noise. Before you press: what pattern will it need? Afterwards, turn positions off and try again.",
    ),
  );
  fill(root, settings, welcome, results);

  /** @param {() => Promise<unknown>} action */
  async function attempt(action) {
    try {
      problem = "";
      await action();
    } catch (error) {
      problem = messageOf(error);
      if (run && isActive(run)) run.state = "stopped";
    }
    app.refresh();
  }

  /** @param {string} key */
  async function follow(key) {
    /** @type {Snapshot[]} */
    const snapshots = [];
    run = null;
    while (following === key && (!run || isActive(run))) {
      const { header } = await server.ask("training", { run: key, since: snapshots.length });
      if (following !== key) return;
      snapshots.push(...header.snapshots);
      run = { ...header, key, snapshots };
      app.refresh();
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
  }

  /** @param {Recipe} recipe */
  function settingsPanel(recipe) {
    const start = () =>
      attempt(async () => {
        store.set({ run: (await server.ask("train", recipe)).header });
        choose({ moment: null, layer: null, head: null });
      });
    return [
      toolbar(
        segmented(
          "Task",
          Object.keys(TASKS).map((task) => [task, task[0].toUpperCase() + task.slice(1)]),
          recipe.task,
          (task) => choose({ task }),
        ),
        span("numbers quiet", TASKS[recipe.task]),
        select("Heads", counts([1, 2, 4, 8]), recipe.heads, (heads) => choose({ heads })),
        select("Layers", counts([1, 2, 3]), recipe.layers, (layers) => choose({ layers })),
        checkbox("Positions", recipe.positions, (positions) => choose({ positions })),
        isActive(run)
          ? button("Stop", () => attempt(() => server.ask("stop", { run: following })), {
              "data-key": "train",
            })
          : button("Train", start, { class: "primary", "data-key": "train" }),
      ),
      problem && notice(problem, "error"),
    ];
  }

  /** @param {Run} done */
  function nextSteps({ key, source, recipe: { task } }) {
    const fresh = {
      ...NO_EXPERIMENT,
      ...initialOf("kind", "layer", "head", "token", "key", "step", "tool"),
    };
    return [
      span("field-name", "Open in"),
      ["Explore", "Decode", "Lab"].map((name) =>
        button(name, () =>
          app.open({ page: name.toLowerCase(), model: key, text: source.join(" ") }, fresh),
        ),
      ),
      button("Download", () =>
        attempt(async () => save(`toy-${task}.zip`, await server.bytes("download", { run: key }))),
      ),
    ];
  }

  /**
   * @param {Run} current
   * @param {Snapshot} shown
   */
  async function drawRun(current, shown) {
    const { snapshots, steps, source, target } = current;
    const { layers, heads: headCount } = current.recipe;
    const view = store.state.train;
    const layer = Math.min(view.layer ?? layers, layers - 1);
    const only = view.head === null ? null : Math.min(view.head, headCount - 1);
    fillOnChange(menus, [current.key, layer, only], () => [
      h("h3", {}, "Cross-attention on a held-out sequence"),
      layers > 1 && select("Layer", numbered(layers), layer, (value) => choose({ layer: value })),
      select("Head", [[null, "mean"], ...numbered(headCount)], only, (head) => choose({ head })),
    ]);
    const wanted = [...target, "<end>"];
    fill(
      guesses,
      span("field-name", "Its guesses, given the right digits so far:"),
      shown.guesses.map((guess, i) =>
        h(guess === wanted[i] ? "span" : "mark", { class: "chip" }, guess),
      ),
    );
    const heads = shown.attention[layer]
      .filter((_, head) => only === null || head === only)
      .map(fromRows);
    const height = app.heightBelow(picture, 22);
    const x = snapshots.map(({ step }) => step);
    const common = {
      xTitle: "Training step",
      xRange: [0, steps],
      marker: shown.step,
      height: height / 2,
    };
    await Promise.all([
      curves(loss, {
        ...common,
        yTitle: "Held-out loss",
        lines: [{ name: "loss", x, y: snapshots.map((each) => each.loss) }],
      }),
      curves(accuracy, {
        ...common,
        yTitle: "Held-out exact match",
        yRange: [-0.03, 1.03],
        yFormat: ".0%",
        lines: [{ name: "exact match", x, y: snapshots.map((each) => each.accuracy) }],
      }),
      heatmap(attention, {
        values: matrix(heads[0].rows, heads[0].cols, (r, c) =>
          mean(heads.map((each) => at(each, r, c))),
        ),
        rows: wanted,
        cols: [...source, "<end>"],
        rowTitle: "Output",
        colTitle: "Input",
        height: height - 66,
      }),
    ]);
    app.exportable = { picture, title: `Learning to ${current.recipe.task}, step ${shown.step}` };
  }

  async function update() {
    if (store.state.run !== following && (following = store.state.run)) {
      attempt(() => follow(following));
    }
    const { task, heads, layers, positions, moment } = store.state.train;
    const recipe = { task, heads, layers, positions };
    fillOnChange(settings, [recipe, isActive(run), problem], () => settingsPanel(recipe));
    welcome.hidden = !(results.hidden = !run);
    if (!run) return;
    const current = run;
    const last = run.snapshots.length - 1;
    const index = Math.min(moment ?? last, last);
    const shown = run.snapshots.at(index);
    const done = !isActive(run) && !!shown;
    status.textContent = statusLine(run, shown);
    Object.assign(scrubber, { max: Math.max(0, last), value: index, hidden: !done });
    fillOnChange(after, [run.key, done], () => done && nextSteps(current));
    picture.hidden = !shown;
    if (shown) await drawRun(run, shown);
  }
  return { update, dispose: () => (following = "") };
}
