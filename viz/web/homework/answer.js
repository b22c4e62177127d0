// The controls that take one task's answer: a box for a number, or menus for a head.

import { t } from "../core/captions.js";
import { fill, notice } from "../core/dom.js";
import { range } from "../core/math.js";
import { select, textBox, toolbar } from "../draw/controls.js";
import { LONGEST_ANSWER } from "../generated/limits.js";

/** @typedef {{get(): string, set(answer: string): void}} Slot */

/**
 * By the marker's own reader. If that cannot be asked, the answer has the benefit of the doubt.
 * @param {Server} server
 * @param {string} typed
 */
const isNumber = async (server, typed) =>
  (await server.ask("is-number", { typed }).catch(() => null))?.header ?? true;

/**
 * A head is spelled kind.layer.head, and until all three are chosen it is no answer.
 * @param {Server} server
 * @param {Task} task
 */
export const canBeMarked = async (server, { kinds }, answer = "") =>
  kinds.length ? /^\w+\.\d+\.\d+$/.test(answer) : !!answer.trim() && isNumber(server, answer);

/**
 * @param {Homework} sheet
 * @param {Task} task
 * @param {Slot} slot
 */
export function headAnswer({ layers, heads }, { kinds }, slot) {
  const parts = () => (slot.get() || `${kinds.length > 1 ? "" : kinds[0]}..`).split(".");
  /** @type {(index: number, label: string, options: [string, string][]) => Child} */
  const menu = (index, label, options) =>
    select(label, [["", "–"], ...options], parts()[index], (value) =>
      slot.set(parts().with(index, value).join(".")),
    );
  /** @type {(count: number) => [string, string][]} */
  const numbers = (count) => range(count).map((each) => [String(each), String(each)]);
  return toolbar(
    kinds.length > 1 &&
      menu(
        0,
        t("homework.attention"),
        kinds.map((kind) => [kind, t(`kind.${kind}`)]),
      ),
    menu(1, t("layer"), numbers(layers)),
    menu(2, t("head"), numbers(heads)),
  );
}

/**
 * It is kept at every key, and checked when the box is left.
 * @param {Server} server
 * @param {Slot} slot
 * @param {HTMLElement} remark
 */
export function numberAnswer(server, slot, remark) {
  async function check() {
    const typed = slot.get();
    const isFine = !typed.trim() || (await isNumber(server, typed));
    if (typed === slot.get()) fill(remark, !isFine && notice(t("homework.not-number"), "error"));
  }
  check();
  return toolbar(
    textBox(t("homework.answer"), slot.get(), check, {
      type: "text",
      maxlength: LONGEST_ANSWER,
      autocomplete: "off",
      oninput: (/** @type {import("../draw/controls.js").ControlEvent} */ { currentTarget }) =>
        slot.set(currentTarget.value),
    }),
  );
}
