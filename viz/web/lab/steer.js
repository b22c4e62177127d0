// Steer decoding: another candidate, a typed target, sampling or beams. And the logit lens.

import { div, fill, h, hint, notice, scroller } from "../core/dom.js";
import { percent } from "../core/math.js";
import { tint } from "../core/theme.js";
import { Trace } from "../core/trace.js";
import { candidateBars } from "../draw/bars.js";
import { button, numberBox, segmented, textBox, tokenButtons, toolbar } from "../draw/controls.js";
import { SEARCH_LIMITS as LIMITS } from "../generated/limits.js";
import { beamTree, fromTheStart } from "./beams.js";
import { nothingPredicted, revealChosen, twoColumns } from "./parts.js";

/** @param {App} app */
function searchControls({ store }) {
  const { state } = store;
  return [
    toolbar(
      segmented(
        "Search",
        [
          ["greedy", "Greedy"],
          ["sample", "Sampling"],
          ["beam", "Beam search"],
        ],
        state.strategy,
        (strategy) => store.set({ strategy }),
      ),
    ),
    toolbar(
      state.strategy === "sample" && [
        numberBox(
          "Temperature",
          state.temperature,
          { ...LIMITS.temperature, step: "any" },
          (temperature) => store.set({ temperature }),
        ),
        numberBox("Top-k (0: all)", state.top_k, { ...LIMITS.top_k, step: 1 }, (top_k) =>
          store.set({ top_k }),
        ),
        numberBox("Top-p", state.top_p, { ...LIMITS.top_p, step: "any" }, (top_p) =>
          store.set({ top_p }),
        ),
        numberBox("Seed", state.seed, { ...LIMITS.seed, step: 1 }, (seed) => store.set({ seed })),
      ],
      state.strategy === "beam" &&
        numberBox("Beams", state.beams, { ...LIMITS.beams, step: 1 }, (beams) =>
          store.set({ beams }),
        ),
      numberBox(
        "Most tokens (0: usual)",
        state.length,
        { ...LIMITS.max_new_tokens, step: 1 },
        (length) => store.set({ length }),
      ),
    ),
    toolbar(
      textBox("Target", state.target, (target) => store.set({ target }), {
        placeholder: "Type how the output should begin",
      }),
    ),
  ];
}

/**
 * @param {Candidate[][]} layers
 * @param {Step[]} steps
 * @param {number} index the chosen step
 */
function lensTable(layers, steps, index) {
  return scroller(
    "Logit lens",
    h(
      "table",
      { class: "lens" },
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          h("th", { scope: "col" }, "Output"),
          steps.map(({ chosen }, step) =>
            h("th", { scope: "col", class: step === index ? "chosen" : null }, chosen.label),
          ),
        ),
      ),
      h(
        "tbody",
        {},
        layers
          .map((line, layer) =>
            h(
              "tr",
              {},
              h("th", { scope: "row" }, `Layer ${layer}`),
              line.map(({ label, probability }) =>
                h("td", { style: tint(probability) }, label, h("small", {}, percent(probability))),
              ),
            ),
          )
          .reverse(),
      ),
    ),
  );
}

/**
 * @param {HTMLElement} root
 * @param {App} app
 * @returns {Page}
 */
export function mount(root, app) {
  const { store } = app;
  const { controls, picture } = twoColumns(root);
  /** @type {Trace | null} */
  let drawn = null;

  async function update() {
    const { trace } = app;
    const { steps, predicted, beams } = trace.info;
    picture.hidden = !predicted.length;
    if (picture.hidden) {
      app.exportable = null;
      return fill(
        controls,
        app.context.about?.task === "continue"
          ? [searchControls(app), notice(nothingPredicted(app))]
          : notice(
              "This model does not write text, so there is nothing to steer. Choose one that does, such as en-fr.",
            ),
      );
    }
    const index = Math.min(store.state.step ?? 0, steps.length - 1);
    const force = (/** @type {Candidate} */ { id }) =>
      store.set({
        forced: [...predicted.slice(0, index).map((token) => token.id), id],
        target: "",
      });
    fill(
      controls,
      searchControls(app),
      h("h3", {}, "Pick a step, then click another candidate"),
      tokenButtons("Step", predicted, index, (step) => store.set({ step })),
      candidateBars(steps[index], force, 6),
    );
    revealChosen(controls);

    app.exportable = { picture, title: "Decoding" };
    const { lens: noLens } = trace.info.hidden;
    const lens = noLens
      ? notice(noLens)
      : lensTable((await app.server.ask("lens", trace.origin)).header, steps, index);
    // The search ran with the causal mask, even if the trace was then read without it.
    const { model, request } = trace.origin;
    const masked = { ...request, switches: { ...request.switches, causal: true } };
    const isUnmasked = beams.length > 0 && request.switches?.causal === false;
    const searched = isUnmasked ? await Trace.load(app.server, model, masked) : trace;
    const { fontFamily } = getComputedStyle(picture);
    const replay = button("Replay", () => ((drawn = null), app.refresh()), { class: "link" });
    fill(
      picture,
      beams.length > 0 && [
        div("detail-top", h("h2", {}, "Beams"), replay),
        beamTree(fromTheStart(searched.info), fontFamily, index, drawn !== trace),
        hint(
          `Numbers are total log-probabilities${steps[0].forced ? ", forced tokens included" : ""}. `,
          "Struck-out beams were dropped, rounded ones finished, and the filled path won.",
        ),
      ],
      h("h2", {}, "What each layer would predict"),
      lens,
      !noLens &&
        hint(
          "The logit lens: each decoder layer's vector goes straight to the output layer. Read upwards to see a guess form.",
        ),
    );
    lens.style.maxHeight = `${app.heightBelow(lens, 60)}px`;
    revealChosen(picture);
    drawn = trace;
  }
  return { update };
}
