import assert from "node:assert/strict";

import { matrix } from "../../viz/web/core/math.js";

export function close(actual, expected, tolerance = 1e-5) {
  assert.equal(actual.length, expected.length);
  Array.from(expected).forEach((value, i) =>
    assert.ok(Math.abs(actual[i] - value) <= tolerance, `[${i}] is ${actual[i]}, not ${value}`),
  );
}

/** Seeded numbers between -size and size. */
export function randomMatrix(rows, cols, seed, size = 1) {
  let state = seed * 7919;
  return matrix(rows, cols, () => size * ((state = (state * 48271) % 2147483647) / 2 ** 30 - 1));
}
