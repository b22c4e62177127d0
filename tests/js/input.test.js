import assert from "node:assert/strict";
import { test } from "node:test";

import { Input } from "../../viz/web/frame/input.js";
import { Navigation } from "../../viz/web/frame/navigation.js";
import { Tab } from "./fake-tab.js";

const ENGLISH = { examples: ["One.", "Two."], example_pair: "", takes_pairs: false };
const READER = { examples: ["Who?"], example_pair: "A passage.", takes_pairs: true };
const open = (link) => new Input(new URLSearchParams(link), ENGLISH);

test("an example gives way to another model's, and comes back", () => {
  const input = open("text=Two.");
  assert.deepEqual(input.readBy(READER), { text: "Who?", pair: "A passage." });
  assert.deepEqual(input.readBy(ENGLISH), { text: "Two.", pair: "" });
});

test("the user's text carries over, and a pair waits for a model that takes one", () => {
  const input = open("text=Mine&pair=Also+mine");
  assert.deepEqual(input.readBy(ENGLISH), { text: "Mine", pair: "" });
  input.set({ text: "Changed" }, "typed");
  assert.deepEqual(input.readBy(READER), { text: "Changed", pair: "Also mine" });
  assert.equal(open("text=").readBy(ENGLISH).text, "");
});

test("reloaded after a restart, the owner's tab asks for the model that it had opened", () => {
  const tab = new Tab("explore", "model=large&text=Mine&layer=2").rerun({
    source: "/models/large",
  });
  const link = new URLSearchParams(tab.navigation.link);
  const frame = { ...new Tab("explore", "model=gone").frame, owner: true };
  const [navigation, asked] = [new Navigation(link, frame, tab.navigation.memory), []];
  navigation.tellServer = (request) => asked.push(request);
  assert.equal(navigation.accept(frame), false);
  assert.deepEqual([asked[0].model, asked[0].source], ["large", "/models/large"]);
  assert.ok(navigation.accept({ ...tab.frame, session: frame.session, answered: asked[0].number }));
  assert.deepEqual(navigation.link, tab.navigation.link);
});
