// What was said before a chat's current message: one line for each turn.

import { h, span } from "../core/dom.js";
import { button } from "../draw/controls.js";

/** @type {Record<string, string>} */
const SPEAKERS = { system: "System", user: "You", assistant: "Model" };

/** @param {{role: string, content: string}} message */
export const said = ({ role, content }) =>
  span(
    `said ${role in SPEAKERS ? `by-${role}` : ""}`,
    h("b", {}, SPEAKERS[role] ?? role),
    " ",
    h("bdi", { title: content }, content),
  );

/**
 * @param {State["turns"]} turns
 * @param {(turns: State["turns"]) => void} onChange
 */
export function earlierTurns(turns, onChange) {
  const lines = turns.map(([message, reply], index) =>
    h(
      "li",
      {},
      h(
        "details",
        {},
        h(
          "summary",
          {},
          said({ role: "user", content: message }),
          said({ role: "assistant", content: reply }),
        ),
      ),
      button("×", () => onChange(turns.filter((_, other) => other !== index)), {
        "aria-label": `Forget turn ${index + 1}`,
        title: "Forget this turn",
      }),
    ),
  );
  // The outer box is laid out in reverse, so that it opens scrolled to the latest turn.
  return h("div", { class: "turns" }, h("ol", { "aria-label": "Earlier turns" }, lines));
}

/**
 * The model's reply to the text in the bar, once it has come. Empty if there is none.
 * @param {App | undefined} app
 */
export async function replyOf(app) {
  const hasCome = () => JSON.stringify(app?.trace?.origin) === JSON.stringify(app?.wanted);
  while (app?.drawing && !hasCome()) await app.drawing;
  return app && hasCome() ? app.trace.info.output : "";
}
