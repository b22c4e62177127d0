// The model's output above each page, and how long it may be.

import { span } from "../core/dom.js";
import { numberBox } from "../draw/controls.js";
import { SEARCH_LIMITS } from "../generated/limits.js";
import { said } from "./turns.js";

const HEADLINE = 90; // characters: a longer output is set as a paragraph
const LINES_IN_A_COLUMN = 4;

/** @param {TraceHeader} info */
export const continues = (info) => !!info.decoder && !info.encoder;

/**
 * All of it, as written. Many short lines, such as code, go side by side to leave the picture room.
 * @param {string} text
 */
function written(text) {
  const lines = text.split("\n").length;
  const size = lines > 1 || text.length > HEADLINE ? "long" : "";
  return span(`written ${size} ${lines > LINES_IN_A_COLUMN ? "in-columns" : ""}`, text);
}

/** @param {TraceHeader} info */
export function outputLine(info) {
  const { history = [], text } = info.request;
  // An exported file has no sentence bar to show the conversation in.
  const isExported = !!document.querySelector(".standalone-header");
  const messages =
    isExported && history.length ? [...history, { role: "user", content: text }] : [];
  return [messages.length > 0 && span("conversation", span("", messages.map(said))), reply(info)];
}

/** @param {TraceHeader} info */
function reply(info) {
  const { output, request } = info;
  if (output.trim()) return written(continues(info) && !request.chat ? `…${output}` : output);
  // When the model chose to write nothing, one of the trace's notes says why.
  const isPromptAlone = request.search?.max_new_tokens === 0;
  return isPromptAlone ? span("quiet no-output", "The prompt alone, with no new tokens") : "";
}

/**
 * @param {TraceHeader} info
 * @param {import("../core/store.js").Store} store
 */
export const newTokensBox = ({ request, predicted }, store) =>
  numberBox(
    "New tokens",
    Number(request.search?.max_new_tokens ?? predicted.length),
    { ...SEARCH_LIMITS.max_new_tokens, step: 1 },
    (length) => store.set({ length, prompt_only: !length }),
  );
