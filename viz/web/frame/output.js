// The model's output above each page, and how long it may be.

import { span } from "../core/dom.js";
import { numberBox } from "../draw/controls.js";
import { MAX_NEW_TOKENS } from "../fields/request.js";

/** @param {TraceHeader} info */
export const continues = (info) => !!info.decoder && !info.encoder;

/** @param {TraceHeader} info */
export function outputLine(info) {
  const { output, request } = info;
  if (output.trim()) return continues(info) && !request.chat ? `…${output}` : output;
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
    { min: 0, max: MAX_NEW_TOKENS, step: 1 },
    (length) => store.set({ length, prompt_only: !length }),
  );
