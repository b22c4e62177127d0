// A toy example small enough to check by hand. Its numbers are made up, and it says so.

import { t } from "../core/captions.js";
import { div, fill, h, span } from "../core/dom.js";
import { attend, matrix, range } from "../core/math.js";
import { segmented, toolbar } from "../draw/controls.js";
import { PENCIL_LIMIT } from "../fields/lesson.js";
import { parseNumber } from "./numbers.js";
import { exercise } from "./quiz.js";
import { working } from "./working.js";

/** @typedef {import("../draw/controls.js").ControlEvent} ControlEvent */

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

/** @type {typeof segmented} */
const choice = (key, ...rest) =>
  div("field", span("field-name", t(key)), segmented(t(key), ...rest));

/** @param {Scene} scene */
export async function pencil(scene) {
  const count = scene.controls.pencil_tokens;
  const token = Math.min(scene.controls.pencil_query, count - 1);
  const result = div("");
  const complaint = h("p", { class: "warning", role: "alert" });
  const { memory } = scene;
  const { shown, reveal } = exercise(scene);

  function draw() {
    const [q, k, v] = ROLES.map((role) =>
      matrix(count, WIDTH, (r, c) => scene.controls.pencil[place(role, r, c)]),
    );
    const head = attend({ q, k, v, scale: 1 / Math.sqrt(q.cols), bias: null, mask: null });
    const query = { head, token, name: NAMES[token], keys: NAMES.slice(0, count) };
    const options = { rows: count, narrow: false, key: 1, blank: !shown };
    scene.redraw(result, working(query, { stage: "pencil", ...options }));
  }

  /**
   * @param {number} index
   * @param {string} label
   */
  function numberBox(index, label) {
    /** @param {ControlEvent} event */
    function read({ currentTarget: box, type }) {
      const typed = parseNumber(box.value);
      const usable = typed !== null && Math.abs(typed) <= PENCIL_LIMIT;
      // On the way to "100" the box held 1 and 10, neither of which was meant.
      const value = usable ? typed : memory.beforeEdit;
      scene.adjustQuietly({ pencil: scene.controls.pencil.with(index, value) });
      const unfinished = type === "input" && typed === null;
      box.ariaInvalid = String(!usable && !unfinished);
      const values = { text: box.value, limit: PENCIL_LIMIT, value };
      fill(complaint, !usable && !unfinished && t("pencil.refused", values));
      if (!usable && type === "change") {
        box.value = String(value);
        box.ariaInvalid = "false";
      }
      draw();
    }
    return h("input", {
      type: "text",
      value: scene.controls.pencil[index],
      autocomplete: "off",
      "aria-label": label,
      onfocus: () => (memory.beforeEdit = scene.controls.pencil[index]),
      oninput: read,
      onchange(/** @type {ControlEvent} */ event) {
        read(event);
        memory.beforeEdit = scene.controls.pencil[index];
      },
    });
  }

  /** @param {string} role */
  const editor = (role) =>
    div(
      `editor role-${role}`,
      h("b", { class: "editor-name" }, t(`matrix.${role}`)),
      range(count).map((r) => [
        h("b", {}, NAMES[r]),
        range(WIDTH).map((c) => numberBox(place(role, r, c), `${role} ${NAMES[r]} ${c}`)),
      ]),
    );

  draw();
  scene.show(
    toolbar(
      span("toy-label", t("toy.numbers")),
      choice(
        "tokens",
        [
          [2, "2"],
          [3, "3"],
        ],
        count,
        (value) => scene.adjust({ pencil_tokens: value }),
      ),
      choice(
        "query",
        range(count).map((i) => [i, NAMES[i]]),
        token,
        (value) => scene.adjust({ pencil_query: value }),
      ),
    ),
    div("editors", ROLES.map(editor)),
    result,
    div("centre", reveal),
    complaint,
  );
}
