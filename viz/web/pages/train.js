// Train: watch a tiny Transformer learn a task, and its attention form.

import { div, fill, fillOnChange, h, messageOf, notice, span } from "../core/dom.js";
import { controlsOf, prefixed } from "../core/store.js";
import { headColour } from "../core/theme.js";
import { capitalized } from "../core/words.js";
import { button, checkbox, numbered, segmented, select, toolbar } from "../draw/controls.js";
import { curves } from "../draw/curves.js";
import { resultPanel } from "../lab/result.js";
import { Follower, isActive, recipeName } from "../lab/runs.js";

/**
 * @typedef {import("../lab/runs.js").Run} Run
 */

const TASKS = /** @type {Record<string, string>} */ ({
  copy: "3 1 4 → 3 1 4",
  reverse: "3 1 4 → 4 1 3",
  sort: "3 1 4 → 1 3 4",
});
const counts = (/** @type {number[]} */ values) =>
  values.map((value) => /** @type {[number, string]} */ ([value, String(value)]));

const welcomeCard = () =>
  div(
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
      "Its cross-attention begins as noise. Before you press: what pattern will it need? Afterwards, turn positions off and try again: the two runs stand side by side.",
    ),
  );

/**
 * @param {HTMLElement} root
 * @param {App} app
 * @returns {Page}
 */
export function mount(root, app) {
  const { store, server } = app;
  const choose = (/** @type {Partial<Controls<"train">>} */ changes) =>
    store.set(prefixed("train", changes));
  /** @type {(Follower | null)[]} the latest run, and the one before it */
  let followers = [];
  let starting = false;
  let problem = "";

  const settings = div("card train-settings");
  const menus = toolbar();
  const scrubber = h("input", {
    type: "range",
    min: 0,
    "aria-label": "Moment of the run",
    oninput: () => choose({ moment: scrubber.valueAsNumber }),
  });
  const [loss, accuracy, welcome] = [div("plot"), div("plot"), welcomeCard()];
  const panels = [resultPanel(app, attempt), resultPanel(app, attempt)];
  const picture = div(
    "panels picture",
    div("panel learning", loss, accuracy),
    panels.map(({ element }) => element),
  );
  const results = div(
    "card",
    div("player-controls", div("field scrubber", scrubber), menus),
    picture,
  );
  fill(root, settings, welcome, results);

  /** @param {() => Promise<unknown>} action */
  async function attempt(action) {
    try {
      problem = "";
      await action();
    } catch (error) {
      problem = messageOf(error);
    }
    app.refresh();
  }

  /** @param {Recipe} recipe */
  async function start(recipe) {
    if (starting || followers[0]?.active) return;
    starting = true;
    await attempt(async () => {
      const { header: run } = await server.ask("train", recipe);
      const earlier = followers.find((each) => each?.run?.snapshots.length);
      store.set({ run, run2: earlier?.key ?? "" });
      followRuns();
    });
    starting = false;
  }

  function followRuns() {
    const before = followers;
    followers = [store.state.run, store.state.run2].map((key) => {
      const known = before.find((each) => each?.key === key);
      return known ?? (key ? new Follower(server, key, () => app.refresh()) : null);
    });
    for (const each of before) if (each && !followers.includes(each)) each.wanted = false;
  }

  /**
   * Stop is a button of its own, so that the second click of a double click cannot land on it.
   * @param {Recipe} recipe
   * @param {boolean} active
   */
  const settingsPanel = (recipe, active) =>
    toolbar(
      segmented(
        "Task",
        Object.keys(TASKS).map((task) => [task, capitalized(task)]),
        recipe.task,
        (task) => choose({ task }),
      ),
      span("numbers quiet", TASKS[recipe.task]),
      select("Heads", counts([1, 2, 4, 8]), recipe.heads, (heads) => choose({ heads })),
      select("Layers", counts([1, 2, 3]), recipe.layers, (layers) => choose({ layers })),
      checkbox("Positions", recipe.positions, (positions) => choose({ positions })),
      button("Train", () => start(recipe), { class: "primary", "aria-disabled": active }),
      active && button("Stop", () => attempt(() => server.ask("stop", { run: store.state.run }))),
    );

  /** @param {Run[]} runs */
  function compare([a, b]) {
    const destination = { page: "lab", model: a.key, text: a.source.join(" "), experiment: true };
    attempt(async () => {
      // Either may be gone, as a restart loses them.
      for (const { key, snapshots } of [a, b]) {
        await server.ask("training", { run: key, since: snapshots.length });
      }
      app.open(destination, { tool: "compare", model2: b.key });
    });
  }

  /** @param {Run[]} runs */
  function drawMenus(runs) {
    const most = (/** @type {"layers" | "heads"} */ part) =>
      Math.max(...runs.map(({ recipe }) => recipe[part]));
    const [layers, heads, view] = [most("layers"), most("heads"), controlsOf("train", store.state)];
    const layer = Math.min(view.layer ?? layers, layers - 1);
    const only = view.head === null ? null : Math.min(view.head, heads - 1);
    const ready = runs.filter((run) => !isActive(run) && run.snapshots.length);
    fillOnChange(menus, [layers, heads, layer, only, ready.map(({ key }) => key)], () => [
      span("field-name", "Cross-attention on a held-out sequence:"),
      layers > 1 && select("Layer", numbered(layers), layer, (value) => choose({ layer: value })),
      select("Head", [[null, "mean"], ...numbered(heads)], only, (head) => choose({ head })),
      ready.length === 2 && button("Compare the two", () => compare(ready)),
    ]);
  }

  /**
   * @param {Run[]} runs
   * @param {number | undefined} marker
   */
  function drawCurves(runs, marker) {
    const height = app.heightBelow(picture, 22) / 2;
    const common = { xTitle: "Training step", xRange: [0, runs[0].steps], marker, height };
    const lines = (/** @type {"loss" | "accuracy"} */ measure) =>
      runs.map(({ snapshots }, index) => ({
        name: index ? "Run before" : "Latest run",
        x: snapshots.map(({ step }) => step),
        y: snapshots.map((each) => each[measure]),
      }));
    return Promise.all([
      curves(loss, { ...common, yTitle: "Held-out loss", lines: lines("loss") }),
      curves(accuracy, {
        ...common,
        yTitle: "Held-out exact match",
        yRange: [-0.03, 1.03],
        yFormat: ".0%",
        lines: lines("accuracy"),
      }),
    ]);
  }

  async function update() {
    followRuns();
    const [latest] = followers;
    const { task, heads, layers, positions, moment } = controlsOf("train", store.state);
    const recipe = /** @type {Recipe} */ ({ task, heads, layers, positions });
    const active = !!latest?.active;
    const silence = !latest?.run && latest?.outOfTouch && "No word from the server. Trying again…";
    const trouble = problem || latest?.refusal || silence;
    fillOnChange(settings, [recipe, active, trouble], () => [
      settingsPanel(recipe, active),
      trouble ? notice(trouble, "error") : null,
    ]);
    const runs = followers.flatMap((each) => each?.run ?? []);
    [welcome.hidden, results.hidden] = [runs.length > 0 || active, !runs.length];
    app.exportable = null;
    if (!runs.length) return;

    const { snapshots } = runs.reduce((a, b) => (b.snapshots.length > a.snapshots.length ? b : a));
    const last = Math.max(0, snapshots.length - 1);
    const index = Math.min(moment ?? last, last);
    Object.assign(scrubber, { max: last, value: index, hidden: active || !last });
    const marker = active || index === last ? undefined : snapshots[index].step;
    drawMenus(runs);
    panels.forEach(({ element }, place) => (element.hidden = !runs[place]));
    await Promise.all([
      drawCurves(runs, marker),
      ...runs.map((run, place) =>
        panels[place].draw(run, {
          moment: active ? null : index,
          colour: headColour(place),
          outOfTouch: run === latest?.run && latest.outOfTouch,
        }),
      ),
    ]);
    app.exportable = { picture, title: runs.map((run) => recipeName(run.recipe)).join(" beside ") };
  }
  return { update, dispose: () => followers.forEach((each) => each && (each.wanted = false)) };
}
