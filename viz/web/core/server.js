// Where answers come from: the running server, or the ones recorded in an exported file.

import { fromBase64, unpack } from "./wire.js";

const CACHE_BYTES = 48e6;
const RETRY_AFTER_MS = [200, 800, 2000];
// Their answers change from one call to the next, are kept by the Trace that asked, or are files.
const UNCACHED = new Set(["train", "training", "stop", "arrays", "figure"]);

/**
 * The same string for the same question, whatever the order of its keys.
 * @param {string} question
 * @param {object} args
 */
export function keyOf(question, args) {
  return JSON.stringify([question, args], (_, value) =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value,
  );
}

/**
 * @param {(question: string, args: object, signal?: AbortSignal) => Promise<ArrayBuffer>} bytes
 * @returns {Server}
 */
export function remembering(bytes) {
  /** @type {Map<string, {answer: Promise<Answer<any>>, size: number, args: any, asking: AbortController}>} */
  const cache = new Map();
  /** @type {Server["ask"]} */
  function ask(question, args) {
    if (UNCACHED.has(question)) return bytes(question, args).then(unpack);
    const key = keyOf(question, args);
    let entry = cache.get(key);
    if (!entry) {
      const asking = new AbortController();
      const answer = bytes(question, args, asking.signal).then((buffer) => {
        if (entry) entry.size = buffer.byteLength;
        return unpack(buffer);
      });
      answer.catch(() => asking.signal.aborted || cache.delete(key));
      entry = { answer, size: 0, args, asking };
    }
    let total = 0;
    cache.delete(key);
    for (const [older, { size }] of [...cache].reverse()) {
      if ((total += size) > CACHE_BYTES) cache.delete(older);
    }
    cache.set(key, entry);
    return entry.answer;
  }
  /** @type {Server["abort"]} */
  function abort(request) {
    for (const [key, { size, args, asking }] of cache) {
      if (!size && keyOf("", args.request) === keyOf("", request)) {
        cache.delete(key);
        asking.abort();
      }
    }
  }
  /** @type {Server["forget"]} */
  function forget(question) {
    for (const key of cache.keys()) if (key.startsWith(`["${question}"`)) cache.delete(key);
  }
  return { ask, bytes, abort, forget };
}

/** No answer came. Unless the input was `refused`, asking again may bring one. */
export class Unanswered extends Error {
  /**
   * @param {string} message
   * @param {boolean} refused
   */
  constructor(message, refused) {
    super(message);
    this.refused = refused;
  }
}

export class Unreachable extends Unanswered {
  constructor() {
    super("The server cannot be reached. Check that Heedmap is still running.", false);
  }
}

/**
 * @param {string} url
 * @param {RequestInit} options
 * @returns {Promise<ArrayBuffer | Unanswered | null>} null if it was dropped on the way
 */
async function attempt(url, options) {
  try {
    const response = await fetch(url, options);
    const refusal = response.headers.get("X-Heedmap-Refusal");
    if (refusal) return new Unanswered(await response.text(), refusal !== "busy");
    if (response.status === 413) {
      return new Unanswered("That is too large for this server's proxy. Try less text.", true);
    }
    return response.ok ? await response.arrayBuffer() : null;
  } catch {
    options.signal?.throwIfAborted();
    return null;
  }
}

/**
 * @param {string} root
 * @param {string} visitor
 */
export function liveServer(root, visitor, delays = RETRY_AFTER_MS) {
  return remembering(async (question, args, signal) => {
    const url = `${root}ask/${question}`;
    const headers = { "X-Heedmap-Visitor": visitor };
    const options = { method: "POST", headers, body: JSON.stringify(args), signal };
    let outcome = await attempt(url, options);
    for (const delay of delays) {
      if (outcome) break;
      await new Promise((resolve) => setTimeout(resolve, delay));
      outcome = await attempt(url, options);
    }
    if (outcome instanceof ArrayBuffer) return outcome;
    throw outcome ?? new Unreachable();
  });
}

/** @param {[string, object, string][]} answers */
export function recordedServer(answers) {
  const recorded = new Map(
    answers.map(([question, args, answer]) => [keyOf(question, args), answer]),
  );
  return remembering(async (question, args) => {
    const answer = recorded.get(keyOf(question, args));
    if (answer === undefined) {
      throw new Error("This needs the model, which is not in this file. Open the Heedmap app.");
    }
    return fromBase64(answer);
  });
}
