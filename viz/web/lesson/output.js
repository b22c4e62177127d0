// Chapters 10 and 11: decoding, and how training differs from it.

import { t } from "../core/captions.js";
import { div, h, messageOf, notice, scroller, span } from "../core/dom.js";
import { ascending, fixed, grouped, mean, percent, range, row } from "../core/math.js";
import { marked } from "../core/words.js";
import { bars, meter } from "../draw/bars.js";
import { slider, textBox, toolbar } from "../draw/controls.js";
import { vectorRow } from "../draw/pixels.js";
import { createPlayer } from "../views/player.js";
import { largestTokenQuiz, quiz } from "./quiz.js";

const loss = (/** @type {Step} */ step) => -Math.log(Math.max(step.chosen.probability, 1e-45));

/**
 * One teacher-forced pass over the reader's reference, which starts as the model's own output.
 * @param {Scene} scene
 */
async function teacherForced(scene) {
  const { trace, controls } = scene;
  const { request } = trace.origin;
  const reference = controls.reference || trace.info.output;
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

/** @type {Record<string, (scene: Scene) => Promise<void>>} */
export const SCENES = {
  async logits(scene) {
    const { token, tokenPicker } = scene.focus("cross");
    const { candidates } = scene.trace.info.steps[token];
    const [outputs, all] = await scene.trace.arrays("decoder/output", "logits");
    const logits = row(all, token);
    scene.facts({
      vocabulary: grouped(all.cols),
      token: candidates[0].label,
      logit: fixed(logits[candidates[0].id]),
      probability: percent(candidates[0].probability),
    });
    scene.show(
      toolbar(tokenPicker),
      div(
        "rows",
        vectorRow(t("output.vector"), row(outputs, token), "z"),
        span("flow-arrow", `↓ ${t("output.linear", { count: all.cols })}  ↓ softmax`),
        bars(
          candidates
            .slice(0, 6)
            .map(({ id, label, probability }, i) => ({
              label,
              value: probability,
              text: `logit ${fixed(logits[id], 1)} → ${percent(probability)}`,
              lit: i === 0,
            })),
        ),
      ),
    );
  },

  async loop(scene) {
    const host = scene.plot("player");
    const { memory, app } = scene;
    const runs = scene.trace.info.steps.length;
    scene.facts({
      runs,
      tokens: scene.trace.info.predicted.filter(({ special }) => !special).length,
    });
    if (!host.isConnected) memory.player = createPlayer(host, app, { compact: true });
    scene.show(host);
    await memory.player.update(() => scene.room(memory.player.panelRow, 3.2));
  },

  async "decoding-quiz"(scene) {
    const { predicted, steps } = scene.trace.info;
    const tokens = predicted.filter(({ special }) => !special).length;
    scene.facts({ tokens, runs: steps.length });
    quiz(
      scene,
      ascending(1, tokens, tokens + 1, 2 * tokens + 2),
      steps.length,
      div("chips", chips(predicted)),
    );
  },

  async "teacher-forcing"(scene) {
    const { reference, trace, problem } = await teacherForced(scene);
    const { steps } = trace.info;
    const reads = trace.info.kinds.decoder.keys;
    const losses = steps.map(loss);
    const top = Math.max(3, ...losses);
    scene.facts({ count: steps.length, loss: fixed(mean(losses)) });
    const edit = (/** @type {string} */ text) => scene.adjust({ reference: text });
    scene.show(
      toolbar(textBox(t("training.reference"), reference, edit)),
      problem && notice(problem, "error"),
      scroller(
        t("training.loss"),
        h(
          "table",
          { class: "losses" },
          h(
            "thead",
            {},
            h(
              "tr",
              {},
              ["reads", "target", "guess", "probability", "loss"].map((key) =>
                h("th", { scope: "col" }, t(`training.${key}`)),
              ),
            ),
          ),
          h(
            "tbody",
            {},
            steps.map((step, i) =>
              h(
                "tr",
                {},
                h("td", {}, marked(reads[i])),
                h("th", { scope: "row" }, step.chosen.label),
                h(
                  "td",
                  { class: step.candidates[0].id === step.chosen.id ? "quiet" : "warning" },
                  step.candidates[0].label,
                ),
                h("td", {}, percent(step.chosen.probability)),
                h("td", {}, div("weight-cell", meter(losses[i] / top), fixed(losses[i]))),
              ),
            ),
          ),
        ),
      ),
    );
  },

  async "two-ways"(scene) {
    const { predicted, kinds } = scene.trace.info;
    const reads = kinds.decoder.keys;
    const runs = div("runs");
    const run = (/** @type {number} */ index, /** @type {Child} */ content) =>
      div("run", span("quiet", t("training.run", { count: index + 1 })), div("chips", content));
    /** @param {number} last */
    function draw(last) {
      const indices = range(last + 1).slice(-4);
      runs.replaceChildren(
        ...indices.map((i) =>
          run(i, [
            i > 4 && "…",
            chips(reads.slice(Math.max(0, i - 4), i + 1)),
            "→",
            chips([predicted[i]], "predicted"),
          ]),
        ),
      );
    }
    const start = Math.min(scene.controls.run ?? 3, predicted.length - 1);
    draw(start);
    scene.facts({ runs: predicted.length });
    scene.show(
      h("h3", {}, t("training.parallel")),
      run(
        0,
        predicted.map((token, i) => div("shift", chips([reads[i]]), chips([token], "predicted"))),
      ),
      toolbar(
        h("h3", {}, t("training.loop")),
        slider(
          t("player.step"),
          { min: 0, max: predicted.length - 1, value: start },
          (index) => {
            scene.adjustQuietly({ run: index });
            draw(index);
          },
          (value) => String(value + 1),
        ),
      ),
      runs,
    );
  },

  async "training-quiz"(scene) {
    const { steps } = (await teacherForced(scene)).trace.info;
    largestTokenQuiz(
      scene,
      steps.map(({ chosen }) => chosen.label),
      steps.map(loss),
      fixed,
    );
  },
};
