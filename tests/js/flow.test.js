import assert from "node:assert/strict";
import { test } from "node:test";

import { range, sum } from "../../viz/web/core/math.js";
import { foldTokens, rescale, unhidden } from "../../viz/web/flow/columns.js";
import { printedShares, tellingStep } from "../../viz/web/flow/facts.js";
import { foldLayers, layOut, shrinkToFit, withColumns } from "../../viz/web/flow/layout.js";
import { TOKENS, tokensOf } from "./fake-trace.js";

const labels = (count) => range(count).map((i) => "w".repeat(1 + ((i * 7) % 9)));
const wanted = (kind, tokens, layers, parts, focus = layers - 1) => ({
  ...{ kind, labels: labels(tokens), shown: range(tokens), layers: range(layers), parts, focus },
  ...{ centre: (tokens - 1) >> 1, writes: kind === "decoder" },
});
const translator = (tokens) => ({
  encoder: wanted("encoder", tokens, 3, ["self", "feed"]),
  main: wanted("decoder", tokens, 3, ["masked", "cross", "feed"]),
});
const fitted = (stacks, width, height) =>
  shrinkToFit(18, height, (way) =>
    layOut(stacks, { width, height, lens: true, bars: true, measure: () => 2.8 * way.em, ...way }),
  );

test("folding keeps every layer in order, with the chosen one and the last open", () => {
  for (const count of range(34).slice(1)) {
    for (const [chosen, most] of range(count).flatMap((i) => [1, 2, 3, 6].map((n) => [i, n]))) {
      const rows = foldLayers(range(count), chosen, most);
      const open = rows.filter(({ folded }) => !folded).flatMap(({ layers }) => layers);
      assert.deepEqual(
        rows.flatMap(({ layers }) => layers),
        range(count),
      );
      assert.equal(open.length, Math.min(most, count));
      assert.ok(open.includes(chosen) && (most === 1 || open.includes(count - 1)));
    }
  }
});

test("every token is in one column, in order, and those that matter have their own", () => {
  for (const count of [2, 6, 7, 8, 30, 90]) {
    for (const [centre, room] of range(count).flatMap((i) => [7, 8, 25].map((n) => [i, n]))) {
      const strong = [centre, (centre * 5) % count, count >> 1];
      const columns = foldTokens(labels(count), range(count), strong, room, () => 1);
      const members = columns.map((column) => column.members);
      assert.deepEqual(members.flat(), range(count));
      assert.ok(columns.length <= room && columns.length >= Math.min(count, room - 1));
      for (const own of strong) assert.ok(members.some((each) => `${each}` === `${own}`));
    }
  }
});

test("at any size, nothing leaves the picture and nothing overlaps", () => {
  for (const seed of range(400)) {
    const [width, layers] = [330 + ((seed * 131) % 1500), 1 + ((seed * 5) % 32)];
    const stack = (kind, tokens, parts) => wanted(kind, tokens, layers, parts, seed % layers);
    const encoder = seed % 3 ? stack("encoder", 1 + (seed % 61), ["self", "feed"]) : null;
    const parts = encoder ? ["masked", "cross", "feed"] : ["masked", "feed"];
    const stacks = { encoder, main: stack("decoder", 2 + ((seed * 3) % 90), parts) };
    const view = {
      ...{ width, height: 200 + ((seed * 37) % 700), em: 16, stacked: seed % 5 < 2 },
      ...{ lens: seed % 2 === 0, bars: true, measure: (label) => 10 + 8 * label.length },
    };
    const plan = layOut(stacks, view);
    for (const name of encoder ? ["main", "encoder"] : ["main"]) {
      const placed = withColumns(plan[name], stacks[name], [0], view, !!encoder);
      const { left, right, spill, top, bottom, inputY, columns, rows, whole } = placed;
      assert.ok(left >= 0 && right <= width && top > 0 && bottom <= plan.height, `${seed}`);
      const edges = columns.flatMap(({ x, width: own }) => [x - own / 2, x + own / 2]);
      const end = name === "main" ? right + spill : right;
      [left, ...edges, end, width].reduce((a, b) => (assert.ok(a <= b + 1e-6, `${seed}`), b));
      assert.ok(columns.slice(0, -1).every(({ x }) => x < right));
      assert.ok(!whole || columns.every(({ members }) => members.length === 1), `${seed}`);
      const heights = rows.flatMap((row) => [row.base, ...row.blocks.map(({ y }) => y), row.top]);
      [inputY, ...heights].reduce((a, b) => (assert.ok(a > b, `${seed}`), b));
    }
    if (encoder) {
      assert.ok(plan.encoder.right < plan.main.left || plan.encoder.top > plan.main.bottom);
    }
  }
});

const changes = (outcomes) => outcomes.filter((outcome, i) => outcome !== outcomes[i - 1]);

test("to fit a height, type shrinks first, then a layer folds, and at last the page scrolls", () => {
  const outcomes = range(80).map((i) => {
    const height = 900 - 10 * i;
    const plan = fitted(translator(6), 1200, height);
    assert.ok(plan.em >= 13.5);
    if (plan.height > height + 1) return "scrolls";
    if (plan.main.rows.some(({ folded }) => folded)) return "folded";
    return plan.em < 18 ? "smaller" : "whole";
  });
  assert.deepEqual(changes(outcomes).slice(0, 3), ["whole", "smaller", "folded"]);
  assert.equal(outcomes.at(-1), "scrolls");
});

test("a longer sentence puts the encoder under the decoder before any token is folded", () => {
  const outcomes = range(40).map((i) => {
    const { abreast, main, encoder, height } = fitted(translator(2 + i), 1200, 450);
    assert.ok(height <= 451);
    return abreast ? "abreast" : main.whole && encoder.whole ? "stacked" : "folded";
  });
  assert.deepEqual(changes(outcomes), ["abreast", "stacked", "folded"]);
});

test("a lone decoder spreads the tokens that it has read over its whole width", () => {
  const main = { ...wanted("decoder", 26, 12, ["masked", "feed"]), centre: 5 };
  const plan = fitted({ encoder: null, main }, 1200, 450);
  const { columns, right } = withColumns(plan.main, main, [], { em: 16, measure: () => 45 }, false);
  assert.equal(columns.length, 7);
  assert.ok(columns[5].x > 0.8 * right);
});

test("hiding leaves the step's own tokens, and rescales the rest", () => {
  const both = { hide_first: true, hide_template: true };
  assert.deepEqual(unhidden(TOKENS, both), range(8).slice(2));
  assert.deepEqual(unhidden(TOKENS, both, [1]), range(8).slice(1));
  const { weights, hidden, best } = rescale(Float32Array.of(0.5, 0.125, 0.375), [1, 2]);
  assert.deepEqual([[...weights], hidden, best], [[0, 0.25, 0.75], 0.5, 2]);
  assert.deepEqual([...rescale(Float32Array.of(0.25, 0.25), [0, 1]).weights], [0.25, 0.25]);
});

test("the candidates' percentages add up to 100", () => {
  for (const shares of [
    [0.9064, 0.0114, 0.0016],
    [0.33355, 0.33355, 0.3329],
    [1],
    [0.9996, 3e-4],
  ]) {
    const printed = printedShares(shares).map((text) => parseFloat(text) || 0);
    assert.equal(sum(printed).toFixed(1), "100.0");
    shares.forEach((share, i) => assert.ok(Math.abs(printed[i] - 100 * share) < 0.16));
  }
});

test("Decode opens on a prompt's next token, and otherwise on the longest word", () => {
  const predicted = tokensOf(" une", " voiture", " rouge", "<end>");
  const opening = (position, cross) =>
    tellingStep({
      info: { kinds: { decoder: { keys: TOKENS }, cross }, steps: [{ position }], predicted },
    });
  assert.deepEqual([opening(5), opening(1), opening(0, {})], [0, 1, 1]);
});
