// Chapter 4: the matrix form. Pointing at a cell lights the row and column that made it.

import { t } from "../core/captions.js";
import { div, em, fill, h, span } from "../core/dom.js";
import {
  clamp,
  column,
  columns,
  dot,
  fixed,
  grouped,
  multiply,
  range,
  row,
  transpose,
} from "../core/math.js";
import { toolbar } from "../draw/controls.js";
import { cellAt, pixels } from "../draw/pixels.js";
import { band, Edges } from "./labelled.js";
import { figure, figures, says, shows } from "./naming.js";
import { quiz } from "./quiz.js";

const MOVES = /** @type {Record<string, [number, number]>} */ ({
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
});

/** @typedef {{name: Child, role: string, values: Matrix, scale?: "weight"}} Factor */

/**
 * a × b = c, laid out so that a's row and b's column meet at c's cell.
 * @param {Scene} scene
 * @param {Child} controls
 * @param {Factor[]} factors
 * @param {string[]} rowNames
 * @param {number} firstRow
 * @param {string[]} [colNames]
 */
function product(scene, controls, [a, b, c], rowNames, firstRow, colNames) {
  const marks = [div("mark"), div("mark"), div("mark")];
  const readout = h("p", { class: "readout", role: "status" });
  const [left, top, result] = [a, b, c].map(({ role, values, scale }, i) =>
    div(`framed role-${role}`, pixels(values, { scale }), marks[i]),
  );
  const title = (/** @type {Factor} */ { name, role, values }) =>
    h(
      "b",
      { class: `role-${role}` },
      name,
      " ",
      span(
        "quiet shape",
        values === a.values ? shows("n", values.rows) : values.rows,
        ` × ${values.cols}`,
      ),
    );
  const names = div("row-names");
  const edges = new Edges(scene.stage, 0.9 * em(scene.stage));
  let cell = [firstRow, 0];

  /** @param {number[]} place */
  function light([r, col]) {
    cell = [clamp(r, 0, c.values.rows - 1), clamp(col, 0, c.values.cols - 1)];
    const across = band(cell[0], c.values.rows, "row");
    const down = band(cell[1], c.values.cols, "column");
    [across, down, across + down].forEach((style, i) => (marks[i].style.cssText = style));
    const u = row(a.values, cell[0]);
    const v = column(b.values, cell[1]);
    const terms = range(Math.min(2, u.length)).map((i) => [
      i > 0 && " + ",
      span(`role-${a.role}`, fixed(u[i])),
      " × ",
      span(`role-${b.role}`, fixed(v[i])),
    ]);
    fill(names, edges.left(rowNames, result.offsetHeight / rowNames.length, cell[0]));
    scene.redraw(
      readout,
      `[${rowNames[cell[0]]}, ${colNames?.[cell[1]] ?? cell[1]}] = `,
      terms,
      u.length > 2 ? [" + … (", says("matrices.terms", { terms: u.length }), ") = "] : " ≈ ",
      h("b", { "data-cell": String(cell) }, shows("value", fixed(dot(u, v), 3))),
    );
  }

  Object.assign(result, { tabIndex: 0, role: "application", ariaLabel: t("matrices.point") });
  for (const type of /** @type {const} */ (["pointermove", "pointerdown"])) {
    result.addEventListener(type, (event) => light(cellAt(event, result, c.values)));
  }
  result.addEventListener("keydown", (event) => {
    if (!MOVES[event.key]) return;
    event.preventDefault();
    light(cell.map((index, axis) => index + MOVES[event.key][axis]));
  });
  const grid = div(
    "product",
    span(""),
    div("corner", title(b), " →"),
    top,
    names,
    left,
    result,
    span(""),
    title(a),
    title(c),
  );
  scene.show(controls, grid, readout);
  light(cell); // the readout takes its room first, and then the labels follow the rows' height
  grid.style.height = `${scene.room(grid)}px`;
  light(cell);
}

/** @param {Scene} scene */
async function setUp(scene) {
  const focus = await scene.focus("pattern");
  return {
    ...focus,
    head: await scene.trace.head(focus.id),
    controls: toolbar(focus.layerMenu, focus.headMenu),
  };
}

/** @type {Scenes} */
export const SCENES = {
  async project(scene) {
    const { id, head, keys, token, controls } = await setUp(scene);
    const [[x], { w_q }] = await Promise.all([
      scene.trace.arrays(`encoder/${id.layer}/attention/input`),
      scene.weights(id.layer),
    ]);
    product(
      scene,
      controls,
      [
        { name: "X", role: "x", values: x },
        {
          name: ["W", h("sub", {}, "Q")],
          role: "q",
          values: columns(w_q, id.head * head.q.cols, head.q.cols),
        },
        { name: "Q", role: "q", values: head.q },
      ],
      keys,
      token,
    );
  },

  async scores(scene) {
    const { head, keys, token, controls } = await setUp(scene);
    product(
      scene,
      controls,
      [
        { name: "Q", role: "q", values: head.q },
        { name: "Kᵀ", role: "k", values: transpose(head.k) },
        { name: "Q Kᵀ", role: "", values: head.dots },
      ],
      keys,
      token,
      keys,
    );
  },

  async mix(scene) {
    const { head, keys, token, controls } = await setUp(scene);
    product(
      scene,
      controls,
      [
        { name: t("matrices.weights"), role: "", values: head.weights, scale: "weight" },
        { name: "V", role: "v", values: head.v },
        { name: "Z", role: "z", values: multiply(head.weights, head.v) },
      ],
      keys,
      token,
    );
  },

  async "matrix-quiz"(scene) {
    const {
      head: { weights, q },
    } = await setUp(scene);
    const n = q.rows;
    quiz(scene, {
      given: figures(figure(t("tokens"), "n", n), figure(t("matrices.width"), "dk", q.cols)),
      choices: [`${n} × ${q.cols}`, `${n} × ${n}`, `${q.cols} × ${q.cols}`, `1 × ${n}`],
      right: `${weights.rows} × ${weights.cols}`,
      evidence: [
        div("framed square", pixels(weights, { scale: "weight" })),
        figures(
          figure(t("matrices.weights"), "cells", grouped(n * n)),
          figure(t("matrices.doubled"), "doubled", grouped(4 * n * n)),
        ),
      ],
    });
  },
};
