// Decode: watch the output being written, or see what fills a mask.

import { div, fill, h, hint, notice, panel } from "../core/dom.js";
import { candidateBars } from "../draw/bars.js";
import { createPlayer } from "../views/player.js";

/** @param {App} app */
function withoutDecoding({ trace, context }) {
  const { steps } = trace.info;
  const mask = context.about?.mask_token;
  if (!steps.length) {
    const remedy = mask
      ? `Put ${mask} in the sentence to see which tokens it would fill in.`
      : "Choose a model that writes text, such as en-fr.";
    return notice(
      `There is nothing to decode: this model reads text and does not write any. ${remedy}`,
    );
  }
  return [
    div(
      "panels picture",
      steps.map((step) =>
        panel(`Candidates for the mask at position ${step.position}`, candidateBars(step)),
      ),
    ),
    hint(
      "An encoder fills every mask in one pass, from the words on both sides. It has no steps to play.",
    ),
  ];
}

/**
 * @param {HTMLElement} root
 * @param {App} app
 * @returns {Page}
 */
export function mount(root, app) {
  const playerHost = div("");
  const fallback = div("");
  const caption = hint(
    "The outlined row is this step, and the tinted tokens are where it looks. Space plays and pauses; ← and → step.",
  );
  fill(
    root,
    h("section", { class: "card", "aria-label": "Decoding" }, playerHost, fallback, caption),
  );
  const player = createPlayer(playerHost, app);

  async function update() {
    const decodes = app.trace.info.predicted.length > 0;
    playerHost.hidden = caption.hidden = !decodes;
    app.keys = decodes ? player.keys : {};
    fill(fallback, !decodes && withoutDecoding(app));
    app.exportable = {
      picture: decodes ? player.picture : fallback,
      title: "Decoding",
      animated: decodes,
    };
    if (decodes) await player.update(() => app.heightBelow(player.panelRow, 92));
  }
  return { update, dispose: player.dispose };
}
