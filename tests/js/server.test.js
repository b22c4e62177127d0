import assert from "node:assert/strict";
import { test } from "node:test";

import { liveServer } from "../../viz/web/core/server.js";

const refusal = (reason) => () => new Response("No.", { headers: { "X-Heedmap-Refusal": reason } });
const answer = () => new Response("yes");
const badGateway = () => new Response("", { status: 502 });
const dropped = () => Promise.reject(new TypeError("Failed to fetch"));

/** Ask a server that gives these replies in turn, and retry at most twice. */
function ask(t, ...replies) {
  t.mock.method(globalThis, "fetch", async () => replies.shift()());
  return liveServer("/", "me", [0, 0]).bytes("trace", {});
}

test("a dropped request is sent again", async (t) => {
  assert.equal((await ask(t, dropped, badGateway, answer)).byteLength, 3);
});

test("a server that stays away is an error that may pass", async (t) => {
  const failure = { refused: false, message: /cannot be reached/ };
  await assert.rejects(ask(t, dropped, dropped, dropped, answer), failure);
});

test("a question about a request that is left is aborted, and no other", async (t) => {
  const signals = [];
  t.mock.method(globalThis, "fetch", (_, { signal }) => {
    signals.push(signal);
    return new Promise((resolve, reject) => (signal.onabort = reject));
  });
  const server = liveServer("/", "me", [0, 0]);
  const [left] = ["Old", "New"].map((text) => server.ask("trace", { request: { text } }));
  server.abort({ text: "Old" });
  server.ask("trace", { request: { text: "Old" } });
  await assert.rejects(left, { name: "AbortError" });
  assert.deepEqual(
    signals.map(({ aborted }) => aborted),
    [true, false, false],
  );
});

test("a refusal is final, and a busy server is not pressed", async (t) => {
  await assert.rejects(ask(t, refusal("input"), answer), { refused: true, message: "No." });
  await assert.rejects(ask(t, refusal("busy"), answer), { refused: false, message: "No." });
});
