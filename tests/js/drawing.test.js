import assert from "node:assert/strict";
import { test } from "node:test";

import { ink, rgb, useTheme } from "../../viz/web/core/theme.js";
import { unpack } from "../../viz/web/core/wire.js";
import { shorten } from "../../viz/web/draw/axes.js";
import { cellAlong } from "../../viz/web/draw/cells.js";
import { colourLimit } from "../../viz/web/draw/pixels.js";
import { escape } from "../../viz/web/draw/plotly.js";

const luminance = (colour) =>
  colour.reduce((total, each, i) => total + [0.2126, 0.7152, 0.0722][i] * (each / 255) ** 2.2, 0);

test("a number can be read on any weight, and NaN looks like none, in both themes", () => {
  for (const name of ["light", "dark"]) {
    useTheme(name);
    for (let weight = 0; weight <= 1; weight += 0.01) {
      const ground = luminance(rgb(weight, "weight")) + 0.05;
      assert.ok((ink(weight, "weight", 1) === "#000" ? ground / 0.05 : 1.05 / ground) >= 4.5);
      assert.notDeepEqual(rgb(weight, "weight"), rgb(NaN, "weight"));
    }
  }
});

test("neither an outlier nor a NaN sets the colour scale", () => {
  assert.equal(colourLimit([...Array(300).fill(-2), 1000, ...Array(50).fill(NaN)]), 2);
});

test("a pixel is mapped to its cell, in a zoom too", () => {
  const cells = (span) => [9, 10, 59, 109, 110].map((pixel) => cellAlong(span, pixel));
  assert.deepEqual(cells({ start: 10, length: 100, from: 0, to: 4 }), [-1, 0, 1, 3, -1]);
  assert.deepEqual(cells({ start: 10, length: 100, from: 20.5, to: 22.5 }), [-1, 20, 21, 22, -1]);
});

test("labels reach Plotly as text, and are never cut inside a character", () => {
  assert.doesNotMatch(escape("<b>$x$ %{y}</b>"), /[<>$%]/);
  assert.equal(shorten("🐼".repeat(30)), `${"🐼".repeat(17)}…`);
});

test("float16 is read with its sign and its smallest numbers", () => {
  const header = JSON.stringify({ header: 7, arrays: { x: ["float16", 1, 4, 0] } }).padEnd(64);
  const parts = [
    Uint32Array.of(64),
    Buffer.from(header),
    Uint16Array.of(0x3c00, 0xc100, 1, 0x7bff),
  ];
  const bytes = Buffer.concat(
    parts.map((part) => new Uint8Array(part.buffer, part.byteOffset, part.byteLength)),
  );
  const { arrays } = unpack(new Uint8Array(bytes).buffer);
  assert.deepEqual([...arrays.get("x").data], [1, -2.5, 2 ** -24, 65504]);
});
