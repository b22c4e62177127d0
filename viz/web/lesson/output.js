// Chapters 10 and 11: decoding, and how training differs from it.

import { t } from "../core/captions.js";
import { div, h, messageOf, notice, span } from "../core/dom.js";
import {
  argmax,
  ascending,
  fixed,
  grouped,
  mean,
  percent,
  range,
  ranking,
  row,
  sum,
} from "../core/math.js";
import { marked } from "../core/words.js";
import { bars, meter } from "../draw/bars.js";
import { button, slider, textBox, toolbar } from "../draw/controls.js";
import { vectorRow } from "../draw/pixels.js";
import { showFlow } from "./flow.js";
import { figure, figures, says, shows } from "./naming.js";
import { strongest } from "./numbers.js";
import { exercise, optionName, quiz } from "./quiz.js";
import { table } from "./table.js";

const CANDIDATES = 5;
const MOST_PAIRS = 12;
const RECENT = 4;

const loss = (/** @type {Step} */ step) => -Math.log(Math.max(step.chosen.probability, 1e-45));

/**
 * One teacher-forced pass over the reader's reference, which starts as the model's own output.
 * @param {Scene} scene
 */
async function teacherForced(scene) {
  const { trace, controls } = scene;
  const { request } = trace.origin;
  const reference = (scene.app.can.run && controls.reference) || trace.info.output;
  if (reference === trace.info.output) return { reference, trace };
  try {
    return {
      reference,
      trace: await scene.load({ ...request, target: reference, carry_on: false }),
    };
  } catch (error) {
    return { reference, trace, problem: messageOf(error) };
  }
}

/** @param {Token[]} tokens */
const chips = (tokens, className = "") =>
  tokens.map((token) => span(`chip ${className}`, marked(token)));

/**
 * What each position read, what it should have said, and what that cost.
 * @param {Trace} trace
 * @param {number} rows
 * @param {boolean} narrow
 */
function lossTable({ info }, rows, narrow) {
  const { steps, predicted } = info;
  const losses = steps.map(loss);
  const longest = Math.max(3, ...losses);
  /**
   * @param {number} value
   * @param {Child} text
   */
  const lossCell = (value, text = fixed(value)) => div("weight-cell", meter(value / longest), text);
  /** @type {import("./table.js").Column[]} */
  const columns = [
    {
      id: "loss-reads",
      title: t("training.reads"),
      cell: (i) => marked(info.kinds.decoder.keys[i]),
      total: says("training.mean", { count: steps.length }),
    },
    { id: "loss-target", title: t("training.target"), cell: (i) => marked(predicted[i]) },
    {
      id: "loss-guess",
      title: t("training.guess"),
      cell(i) {
        const [best] = steps[i].candidates;
        return best.id === steps[i].chosen.id
          ? span("quiet", marked(predicted[i]))
          : span("warning", best.label);
      },
    },
    {
      id: "loss-p",
      title: t("training.probability"),
      cell: (i) => percent(steps[i].chosen.probability),
    },
    {
      id: "loss-value",
      title: t("training.loss"),
      cell: (i) => lossCell(losses[i]),
      rest: (rest) => `≤ ${fixed(Math.max(...rest.map((i) => losses[i])))}`,
      total: shows("loss", fixed(mean(losses))),
    },
  ];
  const drawn = columns.filter(({ id }) => !narrow || id !== "loss-guess");
  return div("losses", table(drawn, strongest(losses, rows), argmax(losses)));
}

/** @type {Scenes} */
export const SCENES = {
  async logits(scene) {
    const { token, tokenPicker } = await scene.focus("doubt");
    const { ours, logits } = await scene.anatomy();
    const candidates = scene.trace.info.steps[token].candidates.slice(0, CANDIDATES);
    const [outputs] = await scene.trace.arrays("decoder/output");
    const left = Math.max(0, 1 - sum(candidates.map(({ probability }) => probability)));
    const others = grouped(ours.vocab_size - candidates.length);
    const linear = says(
      "output.linear",
      { count: grouped(ours.vocab_size) },
      { count: "vocabulary" },
    );
    scene.show(
      toolbar(tokenPicker),
      div(
        "rows",
        vectorRow(t("output.vector"), row(outputs, token), "z"),
        span("flow-arrow", "↓ ", linear, "  ↓ softmax"),
      ),
      bars([
        ...candidates.map(({ label, probability }, i) => {
          const best = (/** @type {string} */ name, /** @type {string} */ text) =>
            i ? text : shows(name, text);
          const logit = best("logit", fixed(logits[token][i], 1));
          return {
            label: best("token", label),
            value: probability,
            text: ["logit ", logit, " → ", best("probability", percent(probability))],
            lit: !i,
          };
        }),
        { label: t("rest", { count: others }), value: left },
      ]),
    );
  },

  async call(scene) {
    const { request, predicted, steps, kinds } = scene.trace.info;
    const opening = (await scene.anatomy()).openings.translation.token;
    const step = Math.min(scene.state.step ?? opening, steps.length - 1);
    const { shown, reveal } = exercise(scene);
    const onward = () => scene.app.store.set({ step: (step + 1) % steps.length });
    const [best, ...others] = steps[step].candidates.slice(0, CANDIDATES - 1);
    const many = predicted.length > 2 * MOST_PAIRS ? "many" : "";
    scene.show(
      div(
        "centred asking",
        div(`sentence-box ${many && "long"}`, request.text),
        div(
          `chips all so-far ${many}`,
          chips(kinds.decoder.keys.slice(0, step + 1)),
          span("chip predicted", shown ? marked(predicted[step]) : "?"),
        ),
        toolbar(
          reveal,
          button(t(step + 1 < steps.length ? "output.onward" : "player.restart"), onward, {
            "data-key": "onward",
          }),
        ),
        div(
          "called",
          shown &&
            bars([
              {
                label: shows("token", marked(predicted[step])),
                value: best.probability,
                text: shows("probability", percent(best.probability)),
                lit: true,
              },
              ...others.map(({ label, probability }) => ({ label, value: probability })),
            ]),
        ),
      ),
    );
  },

  loop: (scene) => showFlow(scene, null),

  async "decoding-quiz"(scene) {
    const { predicted, steps, truncated } = scene.trace.info;
    const tokens = steps.length - Number(!truncated);
    scene.decide({ ended: !truncated });
    quiz(scene, {
      given: figures(figure(t("output.tokens"), "tokens", tokens)),
      choices: ascending(1, tokens, tokens + 1, 2 * tokens + 2),
      right: steps.length,
      evidence: div(
        `chips all ${predicted.length > 2 * MOST_PAIRS ? "many" : ""}`,
        chips(predicted.slice(0, tokens)),
        chips(predicted.slice(tokens), "predicted"),
      ),
    });
  },

  async "teacher-forcing"(scene) {
    const { reference, trace, problem } = await teacherForced(scene);
    const edit = (/** @type {string} */ text) => scene.adjust({ reference: text });
    const part = div("");
    scene.show(
      toolbar(
        scene.app.can.run
          ? textBox(t("training.reference"), reference, edit)
          : [span("field-name", t("training.reference")), span("reference", reference)],
      ),
      problem && notice(problem, "error"),
      part,
    );
    scene.fitRows(part, (rows) => lossTable(trace, rows, scene.app.narrow));
  },

  async "two-ways"(scene) {
    const { predicted, kinds } = scene.trace.info;
    const reads = kinds.decoder.keys;
    const runs = div("runs");
    const run = (/** @type {number} */ index, /** @type {Child} */ content) =>
      div("run", span("quiet", t("training.run", { count: index + 1 })), div("chips all", content));
    /** @param {number} last */
    const recentRuns = (last) =>
      range(last + 1)
        .slice(-RECENT)
        .map((i) =>
          run(i, [
            i >= RECENT && "…",
            chips(reads.slice(Math.max(0, i + 1 - RECENT), i + 1)),
            "→",
            chips([predicted[i]], "predicted"),
          ]),
        );
    const start = Math.min(scene.controls.run ?? RECENT - 1, predicted.length - 1);
    const { shown, rest } = strongest(
      predicted.map((_, i) => -i),
      MOST_PAIRS,
      [predicted.length - 1],
    );
    const pair = (/** @type {number} */ i) => [
      i === (rest.at(-1) ?? NaN) + 1 && span("quiet", `… ${t("rest", { count: rest.length })} …`),
      div("shift", chips([reads[i]]), chips([predicted[i]], "predicted")),
    ];
    scene.redraw(runs, recentRuns(start));
    scene.show(
      toolbar(
        h("h3", {}, t("training.parallel")),
        figure(t("training.predictions"), "runs", predicted.length),
      ),
      run(0, shown.map(pair)),
      toolbar(
        h("h3", {}, t("training.loop")),
        slider(
          t("player.step"),
          { min: 0, max: predicted.length - 1, value: start },
          (index) => {
            scene.adjustQuietly({ run: index });
            scene.redraw(runs, recentRuns(index));
          },
          (value) => `${value + 1} / ${predicted.length}`,
        ),
      ),
      runs,
    );
  },

  async "training-quiz"(scene) {
    const { steps, predicted } = (await teacherForced(scene)).trace.info;
    const name = (/** @type {number} */ i) => optionName(predicted.map(marked), i);
    const printed = steps.map(({ chosen }) => percent(chosen.probability));
    const ranked = ranking(steps.map(loss));
    const [hardest] = ranked;
    // Two tokens with the same printed p could not be told apart.
    const distinct = ranked.filter((i, place) => printed[i] !== printed[ranked[place - 1]]);
    const options = ascending(...distinct.slice(0, CANDIDATES));
    const { candidates, chosen } = steps[hardest];
    scene.decide({ surprised: candidates[0].id !== chosen.id });
    const bar = (/** @type {number} */ i) => {
      const value = loss(steps[i]);
      const lit = i === hardest;
      return {
        label: name(i),
        value,
        text: lit ? shows("value", fixed(value)) : fixed(value),
        lit,
      };
    };
    quiz(scene, {
      given: figures(
        options.map((i) => span("figure", h("b", {}, name(i)), `: p = ${printed[i]}`)),
      ),
      choices: options.map(name),
      right: name(hardest),
      evidence: bars(options.map(bar), loss(steps[hardest]) || 1),
    });
  },
};
