import assert from "node:assert/strict";
import { test } from "node:test";

import {
  attend,
  fixed,
  fromRows,
  headOutput,
  multiply,
  percent,
  softmax,
  sum,
  topIndices,
} from "../../viz/web/core/math.js";
import { close, randomMatrix } from "./numbers.js";

test("softmax survives huge scores, and gives a masked key exactly 0", () => {
  close(softmax(Float32Array.of(1e30, 1e30, -Infinity)), [0.5, 0.5, 0]);
  assert.deepEqual([...softmax(Float32Array.of(-Infinity, -Infinity))], [0, 0]);
});

test("a sink takes its share of the softmax, and no key gets it", () => {
  close(softmax(Float32Array.of(0, 0), Math.log(2)), [0.25, 0.25]);
  close(softmax(Float32Array.of(0, 0), 1000), [0, 0]);
});

test("attention scales, caps, adds the bias and masks, in that order", () => {
  const head = attend({
    q: fromRows([[2, 0]]),
    k: fromRows([
      [10, 0],
      [0, 1],
      [5, 5],
    ]),
    v: fromRows([[1], [3], [100]]),
    scale: 0.5,
    softCap: 2,
    bias: fromRows([[0, 1, 0]]),
    mask: fromRows([[1, 1, 0]]),
  });
  const first = 1 / (1 + Math.exp(1 - 2 * Math.tanh(5)));
  close(head.dots.data, [20, 0, 10]);
  close(head.weights.data, [first, 1 - first, 0]);
  close(headOutput(head, 0), [first + 3 * (1 - first)]);
  close(headOutput({ ...head, off: true }, 0), [0]);
});

test("rows of weights sum to 1 for any Q and K", () => {
  for (let seed = 1; seed <= 20; seed++) {
    const [q, k] = [randomMatrix(1, 4, seed, 50), randomMatrix(seed, 4, seed + 99, 50)];
    close([sum(attend({ q, k, v: k, scale: 0.5, bias: null, mask: null }).weights.data)], [1]);
  }
});

test("matrices multiply rows by columns", () => {
  close(multiply(fromRows([[1, 2]]), fromRows([[3], [4]])).data, [11]);
});

test("the largest values keep their own order", () => {
  assert.deepEqual(topIndices([0.3, 0.1, 0.6], 2), [0, 2]);
});

test("numbers are spelled with a true minus, and shares never round to none or all", () => {
  const spelled = [-0.001, -1.5, -Infinity, NaN].map((value) => fixed(value));
  assert.deepEqual(spelled, ["0.00", "−1.50", "−∞", "NaN"]);
  assert.deepEqual([0, 0.0001, 0.5, 0.996, 0.9999, 1].map(percent), [
    "0%",
    "<0.1%",
    "50%",
    "99.6%",
    ">99.9%",
    "100%",
  ]);
});
