// Decode: watch the output being written, or see what a model that only reads makes of the text.

import { div, em, fill, h, hint, notice } from "../core/dom.js";
import { hasFlow } from "../flow/facts.js";
import { createPlayer } from "../views/player.js";

/** @param {App} app */
function whyNothing({ trace, context, can }) {
  if (trace.info.decoder) {
    return `no new tokens were asked for.${can.run ? " Raise New tokens, beside the output." : ""}`;
  }
  const mask = context.about?.mask_token;
  const remedy = mask
    ? `Put ${mask} in the sentence to see which tokens it would fill in.`
    : "Choose a model that writes text, such as en-fr.";
  return `this model reads text and does not write any. ${remedy}`;
}

/**
 * @param {HTMLElement} root
 * @param {App} app
 * @returns {Page}
 */
export function mount(root, app) {
  const playerHost = div("");
  const fallback = div("");
  const caption = hint();
  fill(
    root,
    h("section", { class: "card", "aria-label": "Decoding" }, fallback, playerHost, caption),
  );
  const player = createPlayer(playerHost, app);

  async function update() {
    const { predicted, steps, answers } = app.trace.info;
    const decodes = predicted.length > 0;
    const says = decodes || steps.length > 0 || answers.length > 0;
    fill(fallback, !says && notice(`There is nothing to decode: ${whyNothing(app)}`, "calm"));
    playerHost.hidden = caption.hidden = !hasFlow(app.trace);
    app.keys = decodes ? player.keys : {};
    if (!decodes) player.dispose();
    if (playerHost.hidden) return void (app.exportable = { picture: fallback, title: "Decoding" });
    const below = (app.bare ? 2 : 4.3) * em(root); // the status line, and the caption
    app.exportable = await player.update((picture) => app.heightBelow(picture, below));
    fill(
      caption,
      app.exportable.caption,
      decodes && " Outside the text box, Space plays; ← and → step.",
    );
  }
  return { update, dispose: player.dispose };
}
