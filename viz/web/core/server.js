// Where answers come from: the running server, or the ones recorded in an exported file.

import { fromBase64, unpack } from "./wire.js";

const CACHE_BYTES = 48e6;
// Their answers change from one call to the next, or are kept by the Trace that asked.
const UNCACHED = new Set(["train", "training", "stop", "arrays"]);

/**
 * The same string for the same question, whatever the order of its keys.
 * @param {string} question
 * @param {object} args
 */
function keyOf(question, args) {
  return JSON.stringify([question, args], (_, value) =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value,
  );
}

/**
 * @param {boolean} live
 * @param {Server["bytes"]} bytes
 * @returns {Server}
 */
function remembering(live, bytes) {
  /** @type {Map<string, {answer: Promise<Answer>, size: number}>} */
  const cache = new Map();
  /** @type {Server["ask"]} */
  function ask(question, args) {
    if (UNCACHED.has(question)) return bytes(question, args).then(unpack);
    const key = keyOf(question, args);
    let entry = cache.get(key);
    if (!entry) {
      const answer = bytes(question, args).then((buffer) => {
        if (entry) entry.size = buffer.byteLength;
        return unpack(buffer);
      });
      answer.catch(() => cache.delete(key));
      entry = { answer, size: 0 };
    }
    let total = 0;
    cache.delete(key);
    for (const [older, { size }] of [...cache].reverse()) {
      if ((total += size) > CACHE_BYTES) cache.delete(older);
    }
    cache.set(key, entry);
    return entry.answer;
  }
  return { live, ask, bytes };
}

/**
 * @param {string} root
 * @param {string} visitor
 */
export function liveServer(root, visitor) {
  return remembering(true, async (question, args) => {
    const options = {
      method: "POST",
      headers: { "X-Heedmap-Visitor": visitor },
      body: JSON.stringify(args),
    };
    const response = await fetch(`${root}ask/${question}`, options).catch(() => null);
    if (response?.headers.has("X-Heedmap-Refusal")) throw new Error(await response.text());
    if (!response?.ok) {
      throw new Error(
        "The server cannot be reached. Check that Heedmap is still running, then reload.",
      );
    }
    return response.arrayBuffer();
  });
}

/** @param {[string, object, string][]} answers */
export function recordedServer(answers) {
  const recorded = new Map(
    answers.map(([question, args, answer]) => [keyOf(question, args), answer]),
  );
  return remembering(false, async (question, args) => {
    const answer = recorded.get(keyOf(question, args));
    if (answer === undefined) {
      throw new Error("This needs the model, which is not in this file. Open the Heedmap app.");
    }
    return fromBase64(answer);
  });
}
