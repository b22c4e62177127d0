// What part two's steps share: the chat model or its absence, and sliders that redraw.

import { t } from "../../core/captions.js";
import { div, h, hint } from "../../core/dom.js";
import { button, slider, toolbar } from "../../draw/controls.js";

/** @typedef {{model: string, request: ModelRequest}} Origin */

/**
 * The sentence that part two shows, where it is recorded and the reader's is not.
 * @param {Context} context
 */
export const recordedInstead = ({ chatTexts, text }) =>
  chatTexts?.includes(text) ? undefined : chatTexts?.[0];

/**
 * A step that is live on the chat model. Without that model, it says so in place of a picture.
 * @param {(scene: Scene, origin: Origin) => Promise<void> | void} draw
 * @returns {Scenes[string]}
 */
export function needsModel(draw) {
  return Object.assign((/** @type {Scene} */ scene) => withModel(scene, draw), {
    needsModel: true,
  });
}

/** @param {Scenes[string]} step */
export const needsChatModel = (step) => "needsModel" in step;

/**
 * @param {Scene} scene
 * @param {Parameters<typeof needsModel>[0]} draw
 */
async function withModel(scene, draw) {
  const { app } = scene;
  const { chat: model } = await scene.demos();
  const { models, owner, text, chatTexts, isSite } = app.context;
  if (chatTexts) scene.decide({ live: false });
  if (chatTexts?.length || models.includes(model)) {
    return draw(scene, { model, request: { text: recordedInstead(app.context) ?? text } });
  }
  const remedy = isSite ? "chat.site" : chatTexts ? "chat.exported" : "chat.visitor";
  scene.withoutPicture = true;
  function fetch() {
    app.store.set({ present: false }); // the download prompt is above the page
    app.open({ model });
  }
  scene.show(
    div(
      "absent",
      h("h3", {}, t("chat.absent", { model })),
      owner && button(t("chat.fetch"), fetch, { class: "primary" }),
      hint(t(owner ? "chat.owner" : remedy, { model })),
      hint(t("chat.without")),
    ),
  );
}

/**
 * @template {"chat" | "copying"} Q
 * @param {Scene} scene
 * @param {Q} question
 * @param {Origin} origin
 */
export async function factsOf(scene, question, origin) {
  const { app } = scene;
  const { header, arrays } = await app.unlessOutdated(app.server.ask(question, origin));
  return { ...header, arrays: Object.fromEntries(arrays) };
}

/**
 * A step about the sentence in the box, sent to the chat model as a message.
 * @param {(scene: Scene, facts: ChatFacts, origin: Origin) => Promise<void> | void} draw
 */
export const onMessage = (draw) =>
  needsModel(async (scene, origin) => draw(scene, await factsOf(scene, "chat", origin), origin));

/**
 * @typedef {{label: string, min: number, max: number, step?: number, value: number, set(value:
 *   number): Partial<Controls<"lesson">>, format?: (value: number) => string}} Dial
 */

/**
 * Sliders, and a function of their values that is called at once and at every move.
 * @param {Scene} scene
 * @param {Dial[]} dials
 * @param {(...values: number[]) => unknown} draw
 */
export function sliders(scene, dials, draw) {
  const values = dials.map(({ value, min, max }) => Math.min(max, Math.max(min, value)));
  const controls = dials.map(({ label, set, format, ...limits }, i) =>
    slider(
      label,
      { ...limits, value: values[i] },
      (value) => {
        scene.adjustQuietly(set((values[i] = value)));
        draw(...values);
      },
      format,
    ),
  );
  return { controls: toolbar(controls), draw: () => draw(...values) };
}

/**
 * Show sliders above a picture that is made from their values.
 * @param {Scene} scene
 * @param {Child} heading
 * @param {Dial[]} dials
 * @param {(...values: number[]) => Child} picture
 */
export function showSliding(scene, heading, dials, picture) {
  const part = div("sliding");
  const { controls, draw } = sliders(scene, dials, (...all) => scene.redraw(part, picture(...all)));
  draw();
  scene.show(heading, controls, part);
}
