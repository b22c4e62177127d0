// Chapter 12: what attention does not tell you.

import { t } from "../core/captions.js";
import { div, panel } from "../core/dom.js";
import {
  argmax,
  column,
  fixed,
  largestMagnitude,
  mean,
  percent,
  range,
  sum,
  topIndices,
} from "../core/math.js";
import { marked } from "../core/words.js";
import { bars } from "../draw/bars.js";
import { segmented, toolbar } from "../draw/controls.js";
import { largestTokenQuiz } from "./quiz.js";

/**
 * For each source token, its share of all attention of a kind, and its values' mean length.
 * @param {Trace} trace
 * @param {Kind} kind
 */
async function received(trace, kind) {
  const heads = await Promise.all(
    trace
      .headsOf(kind)
      .map(async (id) => ({
        weights: await trace.map(id),
        norms: (await trace.arrays(`${kind}/${id.layer}/${id.head}/norms`))[0].data,
      })),
  );
  const { keys } = trace.info.kinds[kind];
  return {
    keys,
    shares: keys.map((_, key) => mean(heads.map(({ weights }) => mean(column(weights, key))))),
    lengths: keys.map((_, key) => mean(heads.map(({ norms }) => norms[key]))),
  };
}

/** @type {Record<string, (scene: Scene) => Promise<void>>} */
export const SCENES = {
  async explanations(scene) {
    const { id, info, layerMenu } = scene.focus("cross");
    const looks = (info.scores.alignment ?? info.scores.focused)[id.layer];
    /** @type {number[]} */
    const effects = (await scene.ask("sweep", { kind: "cross", layer: id.layer })).header;
    const clearest = argmax(looks);
    const vital = argmax(effects);
    /**
     * @param {number[]} values
     * @param {number} lit
     */
    const byHead = (values, lit) =>
      bars(
        range(info.heads).map((head) => ({
          label: `${t("head")} ${head}`,
          value: values[head],
          text: fixed(values[head]),
          lit: head === lit,
        })),
        largestMagnitude(values) || 1,
      );
    scene.facts({
      layer: id.layer,
      clearest,
      vital,
      verdict: t(clearest === vital ? "limits.same" : "limits.different"),
    });
    scene.show(
      toolbar(layerMenu),
      div(
        "panels",
        panel(t("limits.looks"), byHead(looks, clearest)),
        panel(t("limits.effect"), byHead(effects, vital)),
      ),
    );
  },

  async sinks(scene) {
    const kind = scene.controls.sinks;
    const { keys, shares, lengths } = await received(scene.trace, kind);
    const filler = range(keys.length).filter(
      (key) => keys[key].special || /^\p{P}+$/u.test(keys[key].label),
    );
    const shown = topIndices(
      shares.map((share, key) => share + Number(keys[key].special)),
      10,
    );
    /**
     * @param {number[]} values
     * @param {(value: number) => string} format
     */
    const byToken = (values, format) =>
      bars(
        shown.map((key) => ({
          label: marked(keys[key]),
          value: values[key],
          text: format(values[key]),
          lit: filler.includes(key),
        })),
        largestMagnitude(values),
      );
    scene.facts({
      share: percent(sum(filler.map((key) => shares[key]))),
      even: percent(filler.length / keys.length),
      end: fixed(lengths[keys.length - 1]),
      usual: fixed(mean(lengths)),
    });
    scene.show(
      toolbar(
        segmented(
          t("heads"),
          /** @type {Kind[]} */ (["encoder", "cross"]).map((each) => [each, t(`kind.${each}`)]),
          kind,
          (sinks) => scene.adjust({ sinks }),
        ),
      ),
      div(
        "panels",
        panel(t("limits.received"), byToken(shares, percent)),
        panel(t("limits.length"), byToken(lengths, fixed)),
      ),
    );
  },

  async "limits-quiz"(scene) {
    const { keys, shares } = await received(scene.trace, "decoder");
    largestTokenQuiz(scene, keys.map(marked), shares, percent);
  },
};
