import assert from "node:assert/strict";
import { test } from "node:test";

import { Tab } from "./fake-tab.js";

/** A chat in which the model repeats each message, but for "Too long". */
async function chat(...messages) {
  const tab = new Tab("explore", "model=chatty&chat=1");
  const { navigation } = tab;
  navigation.reply = async () => (tab.asked.text === "Too long" ? "" : `Re: ${tab.asked.text}`);
  await Promise.all(messages.map((message) => navigation.say(message)));
  return tab;
}
const said = ({ asked }) => [...(asked.history ?? []).map(({ content }) => content), asked.text];

test("each message follows the reply to the last, and the opening example gives way", async () => {
  const tab = await chat("A", "B", "B", "C");
  assert.deepEqual(said(tab), ["A", "Re: A", "B", "Re: B", "C"]);
  const roles = tab.set({ system: "Be brief." }).asked.history.map(({ role }) => role);
  assert.deepEqual(roles, ["system", "user", "assistant", "user", "assistant"]);
});

test("a message that got no reply is replaced", async () => {
  assert.deepEqual(said(await chat("A", "Too long", "B")), ["A", "Re: A", "B"]);
});

test("an example from the menu starts a conversation", async () => {
  const tab = await chat("A", "B");
  tab.navigation.pickExample("Hello?");
  await tab.navigation.say("C");
  assert.deepEqual(said(tab), ["Hello?", "Re: Hello?", "C"]);
});

test("a conversation outlasts a link, a reload, another page and another model", async () => {
  const [tab, all] = [await chat("A", 'B, "&"', "C"), ["A", "Re: A", 'B, "&"', 'Re: B, "&"', "C"]];
  assert.deepEqual([said(tab.fresh()), said(tab.reload())], [all, all]);
  assert.deepEqual(said(tab.rerun({ page: "lesson" }).rerun({ page: "decode" })), all);
  assert.deepEqual([said(tab.rerun({ chosen: "small" })), tab.link.turns], [["C"], undefined]);
  assert.deepEqual(said(tab.rerun({ chosen: "chatty" })), all);
});

test("starting again empties the conversation, and Restore brings it back", async () => {
  const tab = await chat("A", "B");
  await tab.navigation.startAgain();
  assert.deepEqual([said(tab), tab.navigation.converses], [[""], false]);
  assert.deepEqual(said(tab.restore()), ["A", "Re: A", "B"]);
});

test("turns that cannot be read are ignored with a note", () => {
  for (const turns of ["[", "null", '"ab"', '[["A"]]', "[[1,2]]"]) {
    const tab = new Tab("explore", `model=chatty&chat=1&text=B&turns=${turns}`);
    assert.deepEqual(said(tab), ["B"]);
    assert.match(tab.store.notes[0], /ignored: turns/);
  }
});
