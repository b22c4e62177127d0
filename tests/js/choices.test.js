// Every choice belongs to something. tests/browser/test_choices.py holds the pages to the same.

import assert from "node:assert/strict";
import { test } from "node:test";

import { PLACES } from "../../viz/web/core/store.js";
import { MODELS, Tab } from "./fake-tab.js";

const HEAD_OFF = { ablate: [["cross", 0, 1]] };
const BREAK = [{}, { tool: "break", off: ["positions"] }];
const COMPARE = [{ text: "Tired." }, { tool: "compare", text2: "Wide." }];
const DRINK = [
  { model: "chatty", text: "John gave" },
  { tool: "sweep", method: "patch", answer: "Mary", against: "John", other: "Mary gave" },
];
const lost = (tab) => tab.navigation.saved?.lost;

test("every owner is the model, the text or a field", () => {
  const names = new Set(["model", "text", ...Object.values(PLACES).flatMap(Object.keys)]);
  const owners = Object.values(PLACES)
    .flatMap(Object.values)
    .flatMap((field) => field.owners);
  assert.deepEqual(
    owners.filter((name) => !names.has(name)),
    [],
  );
});

test("the lesson has its own head and token, and Decode is as it was left", () => {
  const tab = new Tab("decode", "step=6&head=3");
  const before = tab.link;
  tab.open({ page: "lesson" }, { at: "logits", token: 6 }).set({ head: 1, step: 2 });
  assert.equal(tab.link.token, "6");
  assert.deepEqual(tab.rerun({ page: "decode" }).link, before);
});

test("a step owns its settings, a chapter its head, and the reader what was typed", () => {
  const tab = new Tab(
    "lesson",
    "at=temperature&lesson.temperature=2&head=1&lesson.phrase=a+b&lang=ko",
  );
  const choices = () => Object.fromEntries(tab.store.link);
  assert.deepEqual((tab.set({ at: "top-k" }), choices()), { at: "top-k", lang: "ko", head: "1" });
  tab.set({ at: "induction", "lesson.chapter": 17 });
  assert.deepEqual(choices(), { at: "induction", lang: "ko", "lesson.phrase": "a b" });
});

test("a view that is opened inherits nothing but what the model is asked", () => {
  const tab = new Tab("explore", "key=2&colour=rollout&hide=1&merge=1&off=scaling");
  tab.rerun({ page: "decode" }).open({ page: "explore" }, { token: 4 });
  assert.deepEqual(Object.fromEntries(tab.store.link), { token: "4", off: "scaling" });
});

test("an experiment's settings end with its text or its model", () => {
  for (const leave of [(tab) => tab.type("Mine"), (tab) => tab.rerun({ chosen: "small" })]) {
    const { method, answer, against, other } = leave(new Tab("lab").experiment(...DRINK)).store
      .state;
    assert.deepEqual([method, answer, against, other], ["zero", "", "", ""]);
  }
});

test("a head that is off ends with its model, even if that changes in the lesson", () => {
  const visit = () => new Tab("lab", "model=large&token=1").set(HEAD_OFF).rerun({ page: "lesson" });
  assert.deepEqual(visit().rerun({ page: "explore" }).asked.switches, HEAD_OFF);
  assert.equal(visit().rerun({ page: "explore" }).link.token, "1");
  assert.ok(!visit().rerun({ chosen: "small" }).rerun({ page: "lab" }).asked.switches);
});

test("a tool's choices are in no other's link, and wait for the return", () => {
  const tab = new Tab("lab", "tool=compare&text2=B").set({ tool: "break", key: 2 });
  assert.equal(tab.set({ tool: "find" }).store.state.key, null);
  assert.deepEqual(tab.rerun({ page: "explore" }).type("Mine").link, {
    model: "small",
    text: "Mine",
  });
  assert.deepEqual(tab.rerun({ page: "train" }).link, { model: "small" });
  assert.equal(tab.reload().rerun({ page: "lab" }).set({ tool: "compare" }).link.text2, "B");
});

test("after several experiments and a reload, Restore brings back what was before the first", () => {
  const tab = new Tab("lab", "text=Mine").set(HEAD_OFF);
  const before = tab.link;
  assert.ok(!lost(tab.experiment(...BREAK)));
  const reloaded = tab
    .experiment(...COMPARE)
    .experiment(...DRINK)
    .reload();
  assert.equal(lost(reloaded), "Mine");
  assert.deepEqual(reloaded.restore().link, before);
  assert.ok(!lost(reloaded));
});

test("Restore is offered for whatever was typed and then replaced, and for nothing else", () => {
  assert.ok(
    !lost(
      new Tab("lab")
        .experiment(...DRINK)
        .experiment(...COMPARE)
        .experiment(...DRINK),
    ),
  );
  const tab = new Tab("lab").experiment(...BREAK).set({ tool: "compare", text2: "My B" });
  assert.equal(tab.experiment(...COMPARE).restore().link.text2, "My B");

  const reader = new Tab("explore", "model=reader").type("Who?", "My passage.");
  reader.navigation.pickExample("Who?");
  assert.deepEqual([reader.link.pair, lost(reader)], ["A passage.", "My passage."]);
  assert.equal(reader.restore().link.pair, "My passage.");
});

test("a second experiment takes the place of one whose model is still opening", () => {
  const tab = new Tab("lab");
  tab.navigation.open({ ...DRINK[0], experiment: true }, DRINK[1]);
  tab.navigation.open({ experiment: true }, BREAK[1]);
  assert.equal(tab.answer(1).link.model, "small");
  assert.deepEqual(tab.answer().link, new Tab("lab").experiment(...BREAK).link);
});

test("an experiment waits whole for its download, unless the user moves on", () => {
  const waiting = () => Object.assign(new Tab("lab"), { absent: ["chatty"] }).experiment(...DRINK);
  assert.deepEqual(waiting().link, new Tab("lab").link);
  assert.equal(waiting().rerun({ chosen: "chatty" }).link.answer, "Mary");
  assert.equal(waiting().type("Mine").rerun({ chosen: "chatty" }).link.text, "Mine");
  assert.equal(waiting().rerun({ page: "decode" }).rerun({ chosen: "chatty" }).link.text, "Hello?");
});

test("an example that is compared with another text stays when the model changes", () => {
  assert.equal(new Tab("lab", "tool=compare&text2=B").rerun({ chosen: "other" }).link.text, "One.");
});

test("the stronger model's prefix comes off on the way back", () => {
  const tab = new Tab("explore", "text=Mine");
  const { model, prefix } = tab.navigation.context.stronger;
  assert.equal(tab.open({ model, text: `${prefix}Mine` }).link.text, "translate: Mine");
  assert.equal(tab.rerun({ chosen: "small" }).link.text, "Mine");
});

test("forced ids are linked with their vocabulary, and dropped in any other", () => {
  for (const model of Object.keys(MODELS)) {
    assert.deepEqual(new Tab("explore", { model }).set({ forced: [7] }).fresh().asked.target, [7]);
  }
  const unmarked = [...Object.keys(MODELS), "gone"].map((model) => `model=${model}&forced=7`);
  for (const link of [...unmarked, "forced=7&vocab=bb"]) {
    const tab = new Tab("explore", link);
    assert.ok(!tab.asked.target);
    assert.match(tab.store.notes.join(), /another vocabulary/);
  }
  const tab = new Tab().set({ forced: [7] });
  tab.navigation.accept({ ...tab.frame, about: { ...MODELS.small, vocabulary: "retrained" } });
  assert.ok(!tab.asked.target);
});

// Each of these values spells out the model or the text that it was chosen for.
const hash = (...parts) =>
  [...JSON.stringify(parts)].reduce((sum, c) => (31 * sum + c.codePointAt(0)) % 9973, 1);
function signed({ asked: { model, text, pair } }) {
  const [ofModel, ofText] = [hash(model), hash(model, text, pair)];
  return {
    ...{ ablate: [["cross", 0, ofModel]], seed: ofModel, block: [["cross", 0, ofText]] },
    ...{ token: ofText, key: ofText, key2: ofText, step: ofText, forced: [ofText] },
    ...{ target: `${ofText}`, "lesson.reference": `${ofText}` },
  };
}
const SAMPLES = [
  "1",
  "2",
  "0.5",
  "mean",
  "cross",
  "lines",
  "rollout",
  "patch",
  "sample",
  "ko",
  "pencil",
];

for (const seed of [1, 2, 3]) {
  test(`a random walk keeps each choice with its owner, and in its link (seed ${seed})`, () => {
    let random = seed;
    const pick = (items) => items[((random = (random * 48271) % 2147483647) >> 4) % items.length];
    let tab = new Tab();
    const pages = ["explore", "decode", "lesson", "lab", "lab", "train"];
    const tools = ["", "find", "break", "sweep", "steer", "compare"];
    const seen = new Set();
    function choose() {
      const [name, field] = pick(Object.entries(tab.store.fields));
      const value = signed(tab)[name] ?? field.parse(pick(SAMPLES));
      if (value !== undefined) tab.set({ [name]: value });
    }
    function experiment() {
      const [destination, view] = pick([BREAK, COMPARE, DRINK]);
      const { state } = tab.experiment({ ...destination, page: "lab" }, view).store;
      const { model, text } = tab.asked;
      const alone = new Tab("lab", { model, text }).experiment(destination, view).store.state;
      assert.deepEqual(state, {
        ...alone,
        chat: state.chat,
        system: state.system,
        languages: state.languages,
      });
    }
    function restore() {
      const work = lost(tab);
      if (!work) return;
      const { texts } = tab.restore().navigation.input;
      assert.ok([texts.text, texts.pair, ...tab.store.typed].includes(work), work);
      seen.add("restored");
    }
    const keeping = (action) => () => {
      const before = [tab.link, tab.store.state, lost(tab)];
      tab = action();
      assert.deepEqual([tab.link, tab.store.state, lost(tab)], before);
    };
    const actions = [
      ...Array(10).fill(choose),
      () => tab.type(pick(["Mine", "Yours", "Two."]), pick(["", "A pair"])),
      () => tab.navigation.pickExample(pick(tab.frame.about.examples)),
      () => tab.rerun({ chosen: pick(Object.keys(MODELS)) }),
      () => tab.rerun({ page: pick(pages) }),
      () => tab.rerun({ page: "lab" }).set({ tool: pick(tools) }),
      experiment,
      restore,
      keeping(() => tab.reload()),
      keeping(() => tab.restart()),
    ];
    for (let step = 0; step < 400; step++) {
      pick(actions)();
      const { state, fields, link } = tab.store;
      for (const [name, value] of Object.entries(signed(tab))) {
        if (link.some(([each]) => each === name)) {
          assert.deepEqual(state[name], value, `${name} at step ${step}`);
          seen.add(name);
        }
      }
      const fresh = tab.fresh();
      assert.deepEqual([fresh.link, fresh.store.notes], [tab.link, []]);
      for (const [name, { shown }] of Object.entries(fields)) {
        if (shown(state)) assert.deepEqual(fresh.store.state[name], state[name], name);
      }
      if (tab.visit.page !== "train") assert.deepEqual(fresh.asked, tab.asked);
    }
    assert.ok(
      ["ablate", "token", "target", "restored"].every((each) => seen.has(each)),
      [...seen].join(),
    );
  });
}
