// A toy example small enough to check by hand. Its numbers are made up, and it says so.

import { t } from "../core/captions.js";
import { div, fill, h, span } from "../core/dom.js";
import { at, attend, clamp, fixed, matrix, range } from "../core/math.js";
import { segmented, toolbar } from "../draw/controls.js";
import { calculation } from "../views/calculation.js";

const NAMES = ["A", "B", "C"];
const WIDTH = 4;
const ROLES = ["q", "k", "v"];

/**
 * Where a number stands in the link's one list.
 * @param {string} role
 * @param {number} token
 * @param {number} column
 */
const place = (role, token, column) =>
  (ROLES.indexOf(role) * NAMES.length + token) * WIDTH + column;

/** @param {Scene} scene */
export async function pencil(scene) {
  const count = scene.controls.pencil_tokens;
  const query = Math.min(scene.controls.pencil_query, count - 1);
  const result = div("");

  function draw() {
    const [q, k, v] = ROLES.map((role) =>
      matrix(count, WIDTH, (r, c) => scene.controls.pencil[place(role, r, c)]),
    );
    const head = attend({ q, k, v, scale: 1 / Math.sqrt(q.cols), bias: null, mask: null });
    scene.facts({
      token: NAMES[query],
      dot: fixed(at(head.dots, query, 1)),
      weight: fixed(at(head.weights, query, 1), 3),
    });
    fill(result, calculation(head, query, NAMES[query], NAMES.slice(0, count), { numbers: true }));
  }

  /** @param {string} role */
  const editor = (role) =>
    div(
      `editor role-${role}`,
      h("b", { class: "editor-name" }, t(`matrix.${role}`)),
      range(count).map((r) => [
        h("b", {}, NAMES[r]),
        range(WIDTH).map((c) => {
          const index = place(role, r, c);
          const value = scene.controls.pencil[index];
          const box = h("input", {
            type: "number",
            value,
            min: -99,
            max: 99,
            step: "any",
            "aria-label": `${role} ${NAMES[r]} ${c}`,
          });
          box.addEventListener("input", () => {
            const typed = clamp(box.valueAsNumber || 0, -99, 99);
            scene.adjustQuietly({
              pencil: scene.controls.pencil.map((old, i) => (i === index ? typed : old)),
            });
            draw();
          });
          box.addEventListener("change", () => (box.value = String(scene.controls.pencil[index])));
          return box;
        }),
      ]),
    );

  draw();
  scene.show(
    span("toy-label", t("toy.numbers")),
    toolbar(
      span("field-name", t("tokens")),
      segmented(
        t("tokens"),
        [
          [2, "2"],
          [3, "3"],
        ],
        count,
        (value) => scene.adjust({ pencil_tokens: value }),
      ),
      span("field-name", t("query")),
      segmented(
        t("query"),
        range(count).map((i) => [i, NAMES[i]]),
        query,
        (value) => scene.adjust({ pencil_query: value }),
      ),
    ),
    div("editors", ROLES.map(editor)),
    result,
  );
}
