// Decode: watch the output being written, or see what a model that only reads makes of the text.

import { div, fill, h, hint, notice, panel } from "../core/dom.js";
import { candidateBars } from "../draw/bars.js";
import { answerBars } from "../views/answers.js";
import { createPlayer } from "../views/player.js";

/** @param {App} app */
function whyNothing({ trace, context, can }) {
  const { encoder, decoder } = trace.info;
  if (!encoder && !decoder) return "this trace holds the attention of one pass, and no output.";
  if (decoder) {
    return `no new tokens were asked for.${can.run ? " Raise New tokens, beside the output." : ""}`;
  }
  const mask = context.about?.mask_token;
  const remedy = mask
    ? `Put ${mask} in the sentence to see which tokens it would fill in.`
    : "Choose a model that writes text, such as en-fr.";
  return `this model reads text and does not write any. ${remedy}`;
}

/**
 * @param {App} app
 * @returns {[title: string, content: Child]}
 */
function withoutDecoding(app) {
  const { steps, answers } = app.trace.info;
  const masks = steps.map((step) =>
    panel(`Candidates for the mask at position ${step.position}`, candidateBars(step)),
  );
  /**
   * @param {Child} panels
   * @param {string} how
   */
  const inOnePass = (panels, how) => [
    div("panels picture", panels),
    hint(`${how} It has no steps to play.`),
  ];
  if (answers.length) {
    const bars = panel("What it predicts, and how surely", answerBars(answers));
    return ["The model's answer", inOnePass(bars, "This model answers in one pass.")];
  }
  if (steps.length) {
    const how = "An encoder fills every mask in one pass, from the words on both sides.";
    return ["Filling the masks", inOnePass(masks, how)];
  }
  return ["Decoding", notice(`There is nothing to decode: ${whyNothing(app)}`)];
}

/**
 * @param {HTMLElement} root
 * @param {App} app
 * @returns {Page}
 */
export function mount(root, app) {
  const playerHost = div("");
  const fallback = div("");
  const reading = "The outlined row is this step, and the tinted tokens are where it looks.";
  const caption = hint(`${reading} Space plays and pauses; ← and → step.`);
  fill(
    root,
    h("section", { class: "card", "aria-label": "Decoding" }, playerHost, fallback, caption),
  );
  const player = createPlayer(playerHost, app);

  async function update() {
    const decodes = app.trace.info.predicted.length > 0;
    playerHost.hidden = caption.hidden = !decodes;
    app.keys = decodes ? player.keys : {};
    if (decodes) {
      fill(fallback);
      const shown = await player.update(() => app.heightBelow(player.panelRow, 92));
      app.exportable = { ...shown, caption: reading };
    } else {
      const [title, content] = withoutDecoding(app);
      player.dispose();
      fill(fallback, content);
      app.exportable = { picture: fallback, title };
    }
  }
  return { update, dispose: player.dispose };
}
