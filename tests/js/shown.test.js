import assert from "node:assert/strict";
import { test } from "node:test";

import { at, range, roundTogether, row, sum } from "../../viz/web/core/math.js";
import { cellStages } from "../../viz/web/views/arithmetic.js";
import { listedKeys } from "../../viz/web/views/calculation.js";
import { commonPatterns, strongestPattern } from "../../viz/web/views/patterns.js";
import { toCsv } from "../../viz/web/views/sheet.js";
import { describeView } from "../../viz/web/views/shown.js";
import { fakeTrace } from "./fake-trace.js";
import { close, randomMatrix } from "./numbers.js";

const show = (trace, state) => describeView(trace, { view: "heatmap", overlay: [], ...state });

function combinations(options) {
  return Object.entries(options).reduce(
    (states, [name, values]) =>
      states.flatMap((state) => values.map((value) => ({ ...state, [name]: value }))),
    [{}],
  );
}

const BOTH = [false, true];
const STATES = combinations({
  colour: ["weights", "value", "rollout"],
  head: [1, "mean"],
  ...{ merge: BOTH, hide: BOTH, hide_first: BOTH, hide_template: BOTH },
});
const TRACES = {
  plain: fakeTrace(),
  "capped, with sinks": fakeTrace({ layer: { softCap: 2, sinks: [1, 2] } }),
  "a head off": fakeTrace({ request: { switches: { ablate: [["decoder", 3, 1]] } } }),
};

for (const [name, trace] of Object.entries(TRACES)) {
  test(`every cell's arithmetic ends in its number: ${name}`, async () => {
    for (const state of STATES) {
      const [table] = (await show(trace, state)).tables;
      for (const r of range(table.rows.length)) {
        for (const c of range(table.cols.length)) {
          close([(await cellStages(table, r, c)).at(-1).value], [at(table.values, r, c)]);
        }
      }
    }
  });

  test(`the caption says that rows sum to 1 just when they do: ${name}`, async () => {
    for (const state of STATES) {
      const { tables, caption } = await show(trace, state);
      const { values } = tables[0];
      const whole = range(values.rows).every((r) => Math.abs(sum(row(values, r)) - 1) < 0.01);
      assert.equal(caption.includes("sums to 1"), whole, JSON.stringify(state));
    }
  });
}

test("a title names what is drawn", async () => {
  const titles = [
    [{ head: "mean", view: "qkv" }, "layer 3, head 0"],
    [{ head: 0, colour: "rollout", layer: 2 }, "rollout to layer 1"],
    [{ head: 0, view: "lines", overlay: [1, 7] }, "layer 3, heads 0, 1 (switched off)"],
    [
      { head: "mean", colour: "value" },
      "layer 3, mean of heads (1 switched off), weight × ‖value‖",
    ],
    [{ head: 0, view: "text", merge: true, token: 3 }, "layer 3, head 0, from “unhelpful”"],
  ];
  for (const [state, title] of titles) {
    assert.equal(
      (await show(TRACES["a head off"], state)).title,
      `Decoder self-attention, ${title}`,
    );
  }
});

test("what failed its check is not drawn, and the reason is given", async () => {
  const trace = fakeTrace({ hidden: { value: "No W_O.", positions: "Wrong angles." } });
  const coloured = await show(trace, { colour: "value" });
  assert.deepEqual([coloured.absent, coloured.tables[0].colour], ["No W_O.", "weights"]);
  const { absent, panels, sheet } = await show(trace, { view: "positions" });
  assert.deepEqual([absent, panels, sheet], ["Wrong angles.", [], undefined]);
});

test("the summary names the head's pattern", async () => {
  const scores = {
    "previous-token": { 1: [0, 0], 3: [0.87, 0.1] },
    sink: { 1: [0, 0], 3: [0, 0.6] },
  };
  const said = async (head) => (await show(fakeTrace({ scores }), { head })).summary;
  assert.equal(await said(0), "This head puts 87% of its weight on the token just before.");
  assert.match(await said(1), /^This head rests 60% .* first token, “<s>”/);
});

const leadOf = ({ lead }) => lead.map((part) => part.text ?? part).join("");

test("the lead gives the chosen cell's names and number", async () => {
  for (const state of STATES) {
    const shown = await show(TRACES.plain, { ...state, token: 5, key: 2 });
    const [{ rows, cols, values }] = shown.tables;
    const [, query, share, key] = leadOf(shown).match(/^Reading “(.+?)”.* <?([\d.]+)%.* “(.+)”/);
    assert.deepEqual([query, key], [rows[shown.row].label, cols[shown.col].label]);
    close([share / 100], [at(values, shown.row, shown.col)], 0.0051);
  }
});

test("the lead says when nothing is taken, and which head it means", async () => {
  const said = async (state) => leadOf(await show(TRACES["a head off"], { token: 5, ...state }));
  assert.equal(
    await said({ key: 6 }),
    "Reading “cats”, this head cannot see “purr”: it is masked.",
  );
  assert.match(await said({ head: 1 }), /this head would take/);
  assert.match(await said({ head: 0, view: "lines", overlay: [1] }), /, head 0 takes/);
  assert.match(await said({ key: 5 }), /from “cats” itself\.$/);
});

test("terms rounded together make their rounded sum, and each stays near its own value", () => {
  for (const seed of range(300)) {
    const terms = [...randomMatrix(1, 2 + (seed % 7), seed + 1).data].map(Math.abs);
    const rounded = roundTogether(terms, 3);
    assert.equal(sum(rounded).toFixed(3), sum(terms).toFixed(3));
    close(rounded, terms, 0.001);
  }
});

test("a pattern that most heads show is no badge, and the next one is", () => {
  const scores = { sink: { 0: Array(8).fill(0.9) }, induction: { 0: [0.6, ...Array(7).fill(0)] } };
  assert.deepEqual(commonPatterns({ scores }), [{ name: "sink", count: 8, of: 8 }]);
  const badge = (head) => strongestPattern({ scores }, { layer: 0, head }, ["sink"])?.name;
  assert.deepEqual([badge(0), badge(1)], ["induction", undefined]);
});

test("a long calculation always lists the key that was clicked", () => {
  const weights = Float32Array.from(range(100), (key) => key / 4950);
  assert.deepEqual(listedKeys(weights, 3), [3, ...range(24).map((i) => 76 + i)]);
});

test("no text in a CSV can be taken for a formula or a value", () => {
  const texts = ["=1+1", "@me", "-", "\t=x", "1999", "True", 'a,"b"', "cat"];
  const csv = toCsv({ columns: ["token", "n"], rows: () => texts.map((text) => [text, -0.5]) });
  const expected = ["'=1+1", "'@me", "'-", "'\t=x", "'1999", "'True", '"a,""b"""', "cat"];
  assert.deepEqual(csv.split("\r\n"), [
    "\uFEFFtoken,n",
    ...expected.map((text) => `${text},-0.50000000`),
    "",
  ]);
});
