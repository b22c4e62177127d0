import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { fitLink } from "../../viz/web/core/address.js";
import { describe, requestOf } from "../../viz/web/core/experiment.js";
import { PARAMETERS, Store, writeLink } from "../../viz/web/core/store.js";
import { checkVocabulary, impliedVocabulary } from "../../viz/web/frame/vocabulary.js";

const open = (link) => new Store(new URLSearchParams(link));
const PLAIN = { task: "translate", chats: false, languages: [] };
const asked = (link, about = {}) =>
  requestOf({ text: "Hi", pair: "", about: { ...PLAIN, ...about } }, open(link).state);

// Every parameter of the first release, each with a value that is not its default.
const FIRST = {
  "": `kind=cross&layer=1&head=mean&token=2&key=3&view=qkv&overlay=1,5&merge=1&hide=1&colour=value
    &sort=sink&step=4&speed=0.5&at=pencil&lang=ko&present=1&tool=steer&ablate=cross.2.5,encoder.0.1
    &block=cross.4.2&off=positions,causal&target=Bon&forced=7,8&strategy=beam&temperature=0.7
    &top_k=5&top_p=0.9&seed=42&beams=8&length=256&text2=B&model2=zh-en&head2=cross.0.0&key2=1&run=r`,
  lab: "lab.built_in=1",
  train: `train.task=sort&train.heads=8&train.layers=3&train.positions=0&train.moment=2
    &train.layer=1&train.head=1`,
  lesson: `lesson.demo=1&lesson.widths=1,2,8&lesson.doublings=-0.25&lesson.pencil=${Array(36).fill(9)}
    &lesson.pencil_tokens=3&lesson.pencil_query=2&lesson.ending=wide&lesson.heads=all&lesson.bert=1
    &lesson.positions=1&lesson.shuffle=3&lesson.length=128&lesson.width=8&lesson.log_base=1.25
    &lesson.layout=concatenated&lesson.dimension=3&lesson.scheme=rotary&lesson.stage=weights
    &lesson.masked=1&lesson.reference=Non&lesson.run=1&lesson.sinks=encoder`,
};

test("every parameter of the first release is read, and written back the same", () => {
  for (const [page, spaced] of Object.entries(FIRST)) {
    const link = new URLSearchParams(spaced.replace(/\s/g, ""));
    const store = open(link);
    assert.deepEqual(store.notes, []);
    assert.deepEqual(Object.fromEntries(writeLink(store.state, page)), Object.fromEntries(link));
  }
});

test("the manual names every parameter", () => {
  const manual = readFileSync(new URL("../../docs/links.md", import.meta.url), "utf8");
  assert.deepEqual(
    PARAMETERS.filter((name) => !manual.includes(`\`${name}\``)),
    [],
  );
});

test("whatever is read from a mangled link can be written and read again", () => {
  for (const value of ["-1", "0", "1", "1e3", "1,2", ",", "cross.1", "__proto__", "NaN", " "]) {
    for (const page of ["lesson", "lab", "train"]) {
      const written = writeLink(open(PARAMETERS.map((name) => [name, value])).state, page);
      const again = open(written);
      assert.deepEqual([again.notes, writeLink(again.state, page)], [[], written]);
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

test("forced ids are stamped with their vocabulary, and dropped in any other", () => {
  const store = open("forced=7");
  checkVocabulary(store, "ours");
  assert.deepEqual(Object.fromEntries(writeLink(store.state, "")), { forced: "7", vocab: "ours" });
  checkVocabulary(store, "theirs");
  assert.deepEqual(writeLink(store.state, ""), []);
  assert.match(store.notes.join(), /another vocabulary/);
  assert.equal(impliedVocabulary("en-fr", false), "8210f7c6");
  assert.equal(impliedVocabulary("gpt2", false), "");
  assert.notEqual(impliedVocabulary("gpt2", true), "");
});
