// Where a click on a part of Flow leads.

import { t } from "../core/captions.js";
import { unhidden } from "./columns.js";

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
  if (app.bare) return null; // a frame has no way back
  const token = stack === facts.main.kind ? facts.position : facts.encoder?.centre;
  const inLesson = context.page === "lesson";
  const at = (inLesson ? (facts.encoder ? FROM_THE_LESSON : FROM_PART_TWO) : LESSON_STEPS)[part];
  if (at) {
    // The lesson may have another model, and its feed-forward step is the encoder's.
    const sameModel = facts.encoder && context.about?.teaches_lesson !== false;
    const sameToken = sameModel && part !== "input" && (part !== "feed" || stack === "encoder");
    const view = {
      at,
      ...(sameToken && { token }),
      ...(sameToken && part !== "softmax" && { layer }),
    };
    const open = () => app.open({ page: "lesson" }, view);
    return can.open("lesson") ? { name: t("flow.to-lesson"), open } : null;
  }
  // Hiding rescales the weights, so it goes along, unless Explore would hide this very row.
  const { hide_first, hide_template } = store.state;
  const keepsRow = unhidden(facts.trace.info.kinds[stack].keys, store.state).includes(token ?? 0);
  /** @type {Partial<State>} */
  const view = {
    ...{ kind: part === "cross" ? part : stack, layer, head: facts.head, token },
    ...(keepsRow && { hide_first, hide_template }),
    ...(part === "input" && { view: "positions", layer: store.state.layer }),
  };
  return { name: t("flow.to-explore"), open: () => app.open({ page: "explore" }, view) };
};
