// Where the site's answers come from: a recording if there is one, and else the model.

import { keyOf, remembering, Unanswered } from "../core/server.js";
import { fromBase64 } from "../core/wire.js";
import { download } from "./parts.js";

const NO_PART =
  "Part of this site could not be downloaded. Check the connection, or reload the page.";

/**
 * @param {SiteData} site
 * @param {import("./engine.js").Engine} engine
 * @param {() => string} currentModel
 */
export function siteServer(site, engine, currentModel) {
  const recorded = new Map(
    [...site.answers, ...site.recorded].map(([name, args, kept]) => [keyOf(name, args), kept]),
  );

  /** @type {Parameters<typeof remembering>[0]} */
  async function answer(question, args, signal) {
    const found = recorded.get(keyOf(question, args));
    if (typeof found === "string") return fromBase64(found);
    const bytes = found && (await download(found).catch(() => undefined));
    if (bytes) return bytes;
    const { model = currentModel() } = /** @type {{model?: string}} */ (args);
    const canRun = site.questions.includes(question) && engine.started.has(model);
    if (found && !canRun) throw new Unanswered(NO_PART, false);
    return engine.ask(model, question, args, signal);
  }

  // An example need not wait for the download that the sentence before it is waiting for.
  return remembering(
    (question, args, signal) =>
      new Promise((resolve, reject) => {
        signal?.addEventListener("abort", () => reject(signal.reason));
        answer(question, args, signal).then(resolve, reject);
      }),
  );
}
