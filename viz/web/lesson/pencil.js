// A toy example small enough to check by hand. Its numbers are made up, and it says so.

import { t } from "../core/captions.js";
import { div, fill, h, span } from "../core/dom.js";
import { at, attend, clamp, fixed, fromRows, range } from "../core/math.js";
import { segmented, toolbar } from "../draw/controls.js";
import { calculation } from "../views/calculation.js";

const NAMES = ["A", "B", "C"];
const START = {
  q: [[1, 0, 2, 0], [0, 2, 0, 1], [1, 1, 1, 1]],
  k: [[0, 1, 1, 0], [2, 0, 1, 1], [0, 2, 0, 2]],
  v: [[4, 0, 0, 2], [0, 4, 2, 0], [2, 2, 0, 0]],
};

/** @param {Scene} scene */
export async function pencil(scene) {
  /** @type {typeof START} */
  const numbers = (scene.memory.pencil ??= structuredClone(START));
  const count = scene.memory.pencilTokens ?? 2, query = Math.min(scene.memory.pencilQuery ?? 0, count - 1);
  const result = div("");

  function draw() {
    const [q, k, v] = [numbers.q, numbers.k, numbers.v].map((rows) => fromRows(rows.slice(0, count)));
    const head = attend({ q, k, v, scale: 1 / Math.sqrt(q.cols), bias: null, mask: null });
    scene.facts({ token: NAMES[query], dot: fixed(at(head.dots, query, 1)), weight: fixed(at(head.weights, query, 1), 3) });
    fill(result, calculation(head, query, NAMES[query], NAMES.slice(0, count), { numbers: true }));
  }

  /** @param {"q" | "k" | "v"} role */
  const editor = (role) => div(`editor role-${role}`, h("b", { class: "editor-name" }, t(`matrix.${role}`)), range(count).map((r) => [
    h("b", {}, NAMES[r]),
    numbers[role][r].map((value, c) => {
      const box = h("input", { type: "number", value, min: -99, max: 99, step: "any", "aria-label": `${role} ${NAMES[r]} ${c}` });
      box.addEventListener("input", () => {
        numbers[role][r][c] = clamp(box.valueAsNumber || 0, -99, 99);
        draw();
      });
      box.addEventListener("change", () => (box.value = String(numbers[role][r][c])));
      return box;
    }),
  ]));

  draw();
  scene.show(span("toy-label", t("toy.numbers")),
    toolbar(span("field-name", t("tokens")), segmented(t("tokens"), [[2, "2"], [3, "3"]], count, (pencilTokens) => scene.remember({ pencilTokens })),
      span("field-name", t("query")), segmented(t("query"), range(count).map((i) => [i, NAMES[i]]), query, (pencilQuery) => scene.remember({ pencilQuery }))),
    div("editors", editor("q"), editor("k"), editor("v")), result);
}
