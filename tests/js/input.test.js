import assert from "node:assert/strict";
import { test } from "node:test";

import { Input } from "../../viz/web/frame/input.js";

const ENGLISH = { examples: ["One.", "Two."], example_pair: "", takes_pairs: false };
const READER = { examples: ["Who?"], example_pair: "A passage.", takes_pairs: true };
const open = (link) => new Input(new URLSearchParams(link), ENGLISH);

test("an example gives way to another model's, and comes back", () => {
  const input = open("text=Two.");
  assert.deepEqual(input.readBy(READER), { text: "Who?", pair: "A passage." });
  assert.deepEqual(input.readBy(ENGLISH), { text: "Two.", pair: "" });
  input.pin(ENGLISH);
  assert.equal(input.readBy(READER).text, "Two.");
});

test("the user's text carries over, and a pair waits for a model that takes one", () => {
  const input = open("text=Mine&pair=Also+mine");
  assert.deepEqual(input.readBy(ENGLISH), { text: "Mine", pair: "" });
  input.set({ text: "Changed" }, "typed");
  assert.deepEqual(input.readBy(READER), { text: "Changed", pair: "Also mine" });
  assert.equal(open("text=").readBy(ENGLISH).text, "");
});

test("after several experiments, it is the user's own work that can be restored", () => {
  const input = open("text=Mine");
  for (const [index, text] of ["First", "Second"].entries()) {
    input.keep(text, `model ${index}`, { text2: `B ${index}` });
    input.set({ text }, "given");
  }
  assert.deepEqual(input.displaced, {
    wish: { text: "Mine", pair: "", model: "model 0" },
    choices: { text2: "B 0" },
  });
  input.set({ text: "New" }, "typed");
  assert.equal(input.displaced, null);
  assert.deepEqual(input.recent, [{ text: "Mine", pair: "" }]);
});

test("nothing is offered back when nothing typed was replaced", () => {
  for (const [link, text] of [
    ["", "Other"],
    ["text=Mine", undefined],
  ]) {
    const input = open(link);
    input.keep(text, "en-fr", { text2: "", tool: "find" });
    assert.equal(input.displaced, null);
  }
});

test("the stronger model's prefix goes on when it arrives, and off on the way back", () => {
  const stronger = { weak: "small", model: "large", prefix: "translate: " };
  const input = open("text=Mine");
  input.wantsPrefix = true;
  input.follow("small", "small", stronger); // the download is still on offer
  assert.equal(input.texts.text, "Mine");
  input.follow("small", "large", stronger);
  assert.equal(input.texts.text, "translate: Mine");
  input.follow("large", "small", stronger);
  assert.equal(input.texts.text, "Mine");
});
