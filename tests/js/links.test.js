import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { fitLink } from "../../viz/web/core/address.js";
import { describe, requestOf } from "../../viz/web/core/experiment.js";
import { PARAMETERS, PLACES, Store } from "../../viz/web/core/store.js";

const MANUAL = readFileSync(new URL("../../docs/links.md", import.meta.url), "utf8");
const open = (link, page = "explore") =>
  new Store(new URLSearchParams(link), { page, model: "m", text: "Hi" });
const PLAIN = { task: "translate", chats: false, languages: [] };
const asked = (link, about = {}) =>
  requestOf({ text: "Hi", pair: "", about: { ...PLAIN, ...about } }, open(link).state);

test("the manual names every parameter but a single page's controls", () => {
  const missing = PARAMETERS.filter((name) => !MANUAL.includes(`\`${name}\``));
  assert.deepEqual(
    missing.filter((name) => !name.includes(".")),
    [],
  );
});

test("the manual's examples are read, and written back the same", () => {
  const examples = MANUAL.match(/^http:\S+/gm).map((address) => new URL(address));
  assert.ok(examples.length >= 5);
  for (const { pathname, searchParams } of examples) {
    const store = open(searchParams, pathname.slice(1) || "explore");
    const choices = [...searchParams].filter(([name]) => !["model", "text"].includes(name));
    assert.deepEqual([store.notes, store.link.sort()], [[], choices.sort()]);
  }
});

test("a parameter of another page waits there", () => {
  const store = open("step=3&lang=ko&text2=B");
  assert.deepEqual(store.link, []);
  const linkOf = (page) => (store.move({ ...store.where, page }), store.link);
  assert.deepEqual([linkOf("decode"), linkOf("lesson")], [[["step", "3"]], [["lang", "ko"]]]);
});

test("whatever is read from a mangled link can be written and read again", () => {
  for (const value of ["-1", "0", "1", "1e3", "1,2", ",", "cross.1", "__proto__", "NaN", " "]) {
    for (const [place, fields] of Object.entries(PLACES)) {
      const page = fields.tool ? "lab" : place;
      const written = open(
        PARAMETERS.map((name) => [name, name === "tool" ? place : value]),
        page,
      ).link;
      const again = open(written, page);
      assert.deepEqual([again.notes, again.link], [[], written]);
    }
  }
});

test("a link fits its room, and names what it leaves out", () => {
  const pairs = Object.entries({ model: "m", text: "书".repeat(20), text2: "x".repeat(100) });
  for (let room = 40; room < 320; room++) {
    const { link, leftOut } = fitLink(pairs, room);
    assert.ok(String(link).length < room);
    assert.deepEqual(leftOut, ["text", "text2"].slice(0, leftOut.length));
    assert.equal(link.get("left_out") ?? "", leftOut.join(","));
    for (const [name, value] of pairs) {
      assert.equal(link.get(name), leftOut.includes(name) ? null : value);
    }
  }
  assert.deepEqual(fitLink(pairs, 320).leftOut, []);
});

test("a link without its text says so, and drops what pointed into that text", () => {
  const { notes, state } = open("left_out=text&token=9&forced=4&head=3");
  assert.match(notes.join(), /text was too long/);
  assert.deepEqual([state.token, state.forced, state.head], [null, [], 3]);
});

test("length=0 is the usual number, and only a continuing model can write none", () => {
  const continues = { task: "continue" };
  assert.deepEqual(asked("length=0", continues), { text: "Hi" });
  assert.deepEqual(asked("prompt_only=1", continues).search, { max_new_tokens: 0 });
  assert.deepEqual(asked("prompt_only=1&length=5", continues).search, { max_new_tokens: 5 });
  assert.deepEqual(asked("prompt_only=1"), { text: "Hi" });
  assert.deepEqual(describe(asked("length=5"), false), []);
});

test("chat and languages are asked only of a model that has them, and only if linked", () => {
  const link = "chat=1&system=Be+brief&languages=en,de";
  assert.deepEqual(asked(link), { text: "Hi" });
  assert.deepEqual(asked("system=Be+brief", { chats: true }), { text: "Hi" });
  assert.deepEqual(asked(link, { chats: true, languages: ["de", "en"] }), {
    text: "Hi",
    chat: true,
    history: [{ role: "system", content: "Be brief" }],
    languages: ["en", "de"],
  });
});
