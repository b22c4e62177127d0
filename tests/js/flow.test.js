import assert from "node:assert/strict";
import { test } from "node:test";

import { range } from "../../viz/web/core/math.js";
import { foldLayers, foldTokens, layOut, shrinkToFit } from "../../viz/web/flow/layout.js";

const labels = (count) => range(count).map((i) => "w".repeat(1 + ((i * 7) % 9)));

test("folding keeps every layer in order, with the chosen one and the last open", () => {
  for (const count of range(34).slice(1)) {
    for (const [chosen, most] of range(count).flatMap((i) => [2, 3, 6].map((n) => [i, n]))) {
      const rows = foldLayers(range(count), chosen, most);
      const open = rows.filter(({ folded }) => !folded).flatMap(({ layers }) => layers);
      assert.deepEqual(
        rows.flatMap(({ layers }) => layers),
        range(count),
      );
      assert.equal(open.length, Math.min(most, count));
      assert.ok(open.includes(chosen) && open.includes(count - 1));
    }
  }
});

test("every token is in one column, and the newest and the next have their own", () => {
  for (const count of [1, 2, 6, 7, 8, 30, 200]) {
    for (const [centre, most] of range(count).flatMap((i) => [6, 7, 25].map((n) => [i, n]))) {
      for (const ahead of [0, 0.5]) {
        const columns = foldTokens(labels(count), centre, most, ahead).map((c) => c.members);
        assert.deepEqual(columns.flat(), range(count));
        assert.ok(columns.length <= most);
        for (const own of [0, centre, Math.min(centre + 1, count - 1)]) {
          assert.ok(columns.some((members) => members.length === 1 && members[0] === own));
        }
      }
    }
  }
});

test("at any size, nothing leaves the picture and nothing overlaps", () => {
  const wanted = (kind, tokens, layers, parts) => ({
    ...{ kind, labels: labels(tokens), layers: range(layers), parts },
    centre: tokens >> 1,
  });
  for (const seed of range(400)) {
    const [width, layers] = [330 + ((seed * 131) % 1500), 1 + ((seed * 5) % 32)];
    const encoder = seed % 3 ? wanted("encoder", 1 + (seed % 61), layers, ["self", "feed"]) : null;
    const parts = encoder ? ["masked", "cross", "feed"] : ["masked", "feed"];
    const layout = layOut(
      { encoder, main: wanted("decoder", 2 + ((seed * 3) % 90), layers, parts) },
      {
        ...{ width, height: 200 + ((seed * 37) % 700), chosen: seed % layers, em: 16 },
        ...{ lens: seed % 2 === 0, bars: true, measure: (label) => 10 + 8 * label.length },
      },
    );
    for (const { left, right, top, bottom, inputY, columns, rows } of [
      layout.main,
      layout.encoder,
    ].filter(Boolean)) {
      assert.ok(left >= 0 && right <= width && top > 0 && bottom <= layout.height, `${seed}`);
      const edges = columns.flatMap(({ x, width: own }) => [x - own / 2, x + own / 2]);
      [left, ...edges, right].reduce((a, b) => (assert.ok(a <= b + 1e-6, `${seed}`), b));
      const heights = rows.flatMap((row) => [row.base, ...row.blocks.map(({ y }) => y), row.top]);
      [inputY, ...heights].reduce((a, b) => (assert.ok(a > b, `${seed}`), b));
    }
    if (layout.encoder) {
      assert.ok(layout.encoder.right < layout.main.left || layout.encoder.top > layout.main.bottom);
    }
  }
});

test("to fit a height, type shrinks first, then a layer folds, and at last the page scrolls", () => {
  const fitted = (height) =>
    shrinkToFit(18, height, (em, squeezed) => {
      const stack = (kind, parts) => ({
        ...{ kind, parts, squeezed },
        ...{ labels: labels(8), layers: range(3), centre: 4 },
      });
      return layOut(
        {
          encoder: stack("encoder", ["self", "feed"]),
          main: stack("decoder", ["masked", "cross", "feed"]),
        },
        { width: 1100, height, chosen: 2, em, lens: true, bars: true, measure: () => 3 * em },
      );
    });
  const outcomes = range(80).map((i) => {
    const height = 900 - 10 * i;
    const layout = fitted(height);
    assert.ok(layout.em >= 13.5);
    if (layout.height > height + 1) return "scrolls";
    if (layout.main.rows.some(({ folded }) => folded)) return "folded";
    return layout.em < 18 ? "smaller" : "whole";
  });
  assert.deepEqual(
    outcomes.filter((outcome, i) => outcome !== outcomes[i - 1]),
    ["whole", "smaller", "folded", "scrolls"],
  );
});
