// Where a click on a part of Flow leads.

import { t } from "../core/captions.js";

/** @type {Record<string, string>} */
const LESSON_STEPS = { feed: "feed-forward", softmax: "logits" };
/** @type {Record<string, string>} */
const FROM_THE_LESSON = {
  ...LESSON_STEPS,
  input: "vectors",
  self: "qkv",
  masked: "mask",
  cross: "cross",
};
/** @type {Record<string, string>} */
const FROM_PART_TWO = { input: "template", masked: "cache", feed: "gated", softmax: "temperature" };

/**
 * @param {App} app
 * @param {import("./facts.js").Facts} facts
 * @returns {import("./drawing.js").Drawing["way"]}
 */
export const waysFrom = (app, facts) => (part, stack, layer) => {
  const { store, context, can } = app;
  if (part === "fold") return { name: t("flow.unfold"), open: () => store.set({ layer }) };
  if (context.page === "lesson") {
    const at = (facts.encoder ? FROM_THE_LESSON : FROM_PART_TWO)[part];
    const choices = { at, layer: null, head: null, token: null };
    return { name: t("flow.to-lesson"), open: () => store.set(choices) };
  }
  if (part in LESSON_STEPS) {
    const open = () => app.open({ page: "lesson" }, { at: LESSON_STEPS[part] });
    return can.open("lesson") ? { name: t("flow.to-lesson"), open } : null;
  }
  const token = stack === facts.main.kind ? facts.position : (facts.encoder?.centre ?? null);
  /** @type {Partial<State>} */
  const choices =
    part === "input"
      ? { kind: stack, view: "positions" }
      : { kind: part === "cross" ? part : stack, layer, head: facts.head, token, view: "heatmap" };
  return { name: t("flow.to-explore"), open: () => app.open({ page: "explore" }, choices) };
};
