import assert from "node:assert/strict";
import { test } from "node:test";

import { at, dot, fixed, range, row } from "../../viz/web/core/math.js";
import { litParts } from "../../viz/web/lesson/map.js";
import {
  countByEye,
  parseNumber,
  placesThatAddUp,
  sinusoids,
  strongest,
} from "../../viz/web/lesson/numbers.js";
import { randomMatrix } from "./numbers.js";

const noise = (count, seed) => [...randomMatrix(1, count, seed + 1).data];

test("a table has every item in a row or in the rest, and the rest is the weakest", () => {
  for (const seed of range(200)) {
    const values = noise(1 + (seed % 40), seed);
    const rows = 3 + (seed % 11);
    const kept = seed % values.length;
    const { shown, rest } = strongest(values, rows, [kept]);
    assert.deepEqual(
      [...shown, ...rest].sort((a, b) => a - b),
      range(values.length),
    );
    assert.ok(shown.includes(kept) && shown.every((each, i) => !i || shown[i - 1] < each));
    assert.equal(shown.length + Math.sign(rest.length), Math.min(rows, values.length));
    assert.notEqual(rest.length, 1); // it might as well have had the row itself
    const weakest = Math.min(...shown.filter((i) => i !== kept).map((i) => values[i]));
    assert.ok(rest.every((i) => values[i] <= weakest));
  }
});

test("a printed sum adds up", () => {
  assert.deepEqual(placesThatAddUp([-0.394, 0.1], [-0.504, 0.2], [-0.898, 0.3], 3), [1]);
  const printed = (value) => Number(fixed(value).replace("−", "-"));
  for (const seed of range(100)) {
    const [a, b] = [noise(32, seed), noise(32, seed + 1000)];
    const total = a.map((value, i) => value + b[i]);
    const places = placesThatAddUp(a, b, total, 3);
    assert.equal(places.length, 3);
    for (const i of places) assert.equal(fixed(printed(a[i]) + printed(b[i])), fixed(total[i]));
  }
});

test("a number is read as it was meant, or not at all", () => {
  const meant = { 100: 100, "1/2": 0.5, "0,5": 0.5, ".5": 0.5, "−2": -2, " -3 / 4 ": -0.75 };
  Object.assign(meant, {
    "2.": 2,
    "+1": 1,
    "½": 0.5,
    "－１．５": -1.5,
    "0,125": 0.125,
    "1e-7": 1e-7,
  });
  for (const [text, value] of Object.entries(meant)) assert.equal(parseNumber(text), value, text);
  const unclear = ["", " ", "-", "1/", "1/0", "0/0", "1/2/3", "1,000", "1 2", "1.2.3", "1½", "2²"];
  for (const text of [...unclear, "1 1/2", "0x10", "Infinity", "1e999", "two"]) {
    assert.equal(parseNumber(text), null, text);
  }
});

test("sinusoids follow the paper, in either order of columns", () => {
  const [mixed, split] = [sinusoids(30, 8), sinusoids(30, 8, 10000, false)];
  assert.ok(Math.abs(at(mixed, 7, 2) - Math.sin(7 / 10)) < 1e-6);
  assert.ok(Math.abs(at(mixed, 7, 5) - Math.cos(7 / 100)) < 1e-6);
  assert.deepEqual(
    [...row(split, 7)],
    [0, 2, 4, 6, 1, 3, 5, 7].map((i) => at(mixed, 7, i)),
  );
  const similarity = (p, q) => dot(row(mixed, p), row(mixed, q));
  assert.ok(Math.abs(similarity(0, 4) - similarity(21, 25)) < 1e-5);
});

test("a sentence is counted in words, or in characters if it has no spaces", () => {
  assert.deepEqual(countByEye(" I bought\n a car. "), { spaced: true, count: 4 });
  assert.deepEqual(countByEye("우리는 학교에 갑니다"), { spaced: true, count: 3 });
  assert.deepEqual(countByEye("The word 熊 means bear"), { spaced: true, count: 5 });
  assert.deepEqual(countByEye("7 20"), { spaced: true, count: 2 });
  assert.deepEqual(countByEye("我昨天买了一辆红色的车。"), { spaced: false, count: 12 });
});

test("the map lights the part that a step is about", () => {
  assert.deepEqual(litParts(["box", "halves"]), []);
  assert.deepEqual(litParts(["box", "shuffle", "residual", "layer-norm"]), ["norm"]);
});
