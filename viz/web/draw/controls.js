// Form controls. Each has a data-key, by which fill() knows it when it is redrawn. A control in
// use outlives its redrawing, so listeners read the event's element and not the one built here.

import { t } from "../core/captions.js";
import { div, h, span } from "../core/dom.js";
import { range } from "../core/math.js";
import { marked } from "../core/words.js";

/** @typedef {Event & {currentTarget: HTMLInputElement & HTMLSelectElement}} ControlEvent */

/**
 * @param {Child} label
 * @param {() => void} onclick
 * @param {Record<string, any>} [attributes]
 */
export function button(label, onclick, attributes = {}) {
  return h(
    "button",
    {
      type: "button",
      "data-key": attributes["aria-label"] ?? String(label),
      onclick,
      ...attributes,
    },
    label,
  );
}

/**
 * @template T
 * @param {string} label
 * @param {[T, string][]} options
 * @param {T} value
 * @param {(value: T) => void} onChange
 */
export function select(label, options, value, onChange) {
  const menu = h(
    "select",
    {
      "data-key": label,
      "aria-label": label,
      onchange: (/** @type {ControlEvent} */ { currentTarget }) =>
        onChange(options[currentTarget.selectedIndex][0]),
    },
    options.map(([each, name]) => h("option", { selected: each === value }, name)),
  );
  return h("label", { class: "field" }, span("field-name", label), menu);
}

/**
 * @param {number} count
 * @returns {[number, string][]}
 */
export const numbered = (count) => range(count).map((index) => [index, String(index)]);

/**
 * @param {string} label
 * @param {boolean} checked
 * @param {(checked: boolean) => void} onChange
 */
export function checkbox(label, checked, onChange, disabled = false) {
  const box = h("input", {
    type: "checkbox",
    checked,
    disabled,
    "data-key": label,
    onchange: (/** @type {ControlEvent} */ { currentTarget }) => onChange(currentTarget.checked),
  });
  return h("label", { class: "field" }, box, label);
}

/**
 * One of the boxes after a shared "Hide", which a screen reader hears in each.
 * @type {typeof checkbox}
 */
export function hidingBox(name, checked, onChange) {
  const box = checkbox(name, checked, onChange);
  box.querySelector("input")?.setAttribute("aria-label", `Hide ${name}`);
  return box;
}

/**
 * Buttons of which one is down.
 * @template T
 * @param {string} label
 * @param {[T, string][]} options
 * @param {T} value
 * @param {(value: T) => void} onChange
 */
export function segmented(label, options, value, onChange) {
  return h(
    "div",
    { class: "segmented", role: "group", "aria-label": label },
    options.map(([each, name]) =>
      button(name, () => onChange(each), { "aria-pressed": each === value }),
    ),
  );
}

/**
 * A slider that shows its own value, so that it need not be redrawn during a drag.
 * @param {string} label
 * @param {{min: number, max: number, step?: number, value: number}} limits
 * @param {(value: number) => void} onInput
 * @param {(value: number) => string} [format]
 */
export function slider(label, limits, onInput, format = String) {
  const shown = span("field-value", format(limits.value));
  const input = h("input", {
    type: "range",
    "aria-label": label,
    "data-key": label,
    min: limits.min,
    max: limits.max,
    step: limits.step ?? 1,
    value: limits.value,
    oninput(/** @type {ControlEvent} */ { currentTarget: { valueAsNumber } }) {
      shown.textContent = format(valueAsNumber);
      onInput(valueAsNumber);
    },
  });
  return h("label", { class: "field" }, span("field-name", label), input, shown);
}

/**
 * @param {string} label
 * @param {string} value
 * @param {(value: string) => void} onChange
 * @param {Record<string, any>} [attributes]
 */
export function textBox(label, value, onChange, attributes = {}) {
  const box = h("input", {
    type: "text",
    value,
    "data-key": label,
    dir: "auto",
    onchange: (/** @type {ControlEvent} */ { currentTarget }) =>
      currentTarget.reportValidity() && onChange(currentTarget.value),
    ...attributes,
  });
  return h(
    "label",
    { class: `field ${attributes.type ? "" : "wide"}` },
    span("field-name", label),
    box,
  );
}

/**
 * A box of several lines. Leaving it commits the text, and so does Ctrl+Enter.
 * @param {string} label
 * @param {string} value
 * @param {(value: string) => void} onChange
 * @param {Record<string, any>} [attributes] with `enterkeyhint`, Enter commits, and Shift+Enter breaks
 */
export function textArea(label, value, onChange, attributes = {}) {
  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const commits = attributes.enterkeyhint ? !event.shiftKey : event.ctrlKey || event.metaKey;
    // The Enter that picks a Chinese or Korean character is not ours. Safari marks it only as 229.
    if (event.key !== "Enter" || !commits || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    event.currentTarget?.dispatchEvent(new Event("change"));
  }
  const onchange = (/** @type {ControlEvent} */ { currentTarget }) => onChange(currentTarget.value);
  const named = { "data-key": label, "aria-label": label, dir: "auto" };
  const box = h("textarea", { ...named, onkeydown, onchange, ...attributes }, value);
  return h("label", { class: "field wide" }, span("field-name", label), box);
}

/**
 * @param {string} label
 * @param {number} value
 * @param {{min: number, max: number, step: number | "any"}} limits
 * @param {(value: number) => void} onChange
 */
export const numberBox = (label, value, limits, onChange) =>
  textBox(label, String(value), (text) => onChange(Number(text)), {
    type: "number",
    required: true,
    ...limits,
  });

/**
 * @param {string} label
 * @param {Token[]} tokens
 * @param {number} chosen
 * @param {(index: number) => void} onChoose
 */
export const tokenMenu = (label, tokens, chosen, onChoose) =>
  select(
    label,
    tokens.map(
      (token, index) => /** @type {[number, string]} */ ([index, `${index}  ${marked(token)}`]),
    ),
    chosen,
    onChoose,
  );

/**
 * @param {string} label
 * @param {Token[]} tokens
 * @param {number | null} chosen
 * @param {(index: number) => void} onChoose
 */
export function tokenButtons(label, tokens, chosen, onChoose) {
  return h(
    "div",
    { class: "chips", role: "group", "aria-label": label },
    tokens.map((token, index) =>
      button(marked(token), () => onChoose(index), {
        class: "chip",
        "aria-pressed": index === chosen,
        "data-key": `${label}${index}`,
      }),
    ),
  );
}

/**
 * Layer and head menus.
 * @param {KindInfo} info
 * @param {Choice} choice
 * @param {(changes: {layer: number, head: number | "mean"}) => void} onChange
 */
export function headMenus(info, { layer, head }, onChange, withMean = false) {
  /** @type {[number | "mean", string][]} */
  const heads = numbered(info.byLayer[layer].heads);
  if (withMean) heads.push(["mean", t("mean")]);
  return [
    select(
      t("layer"),
      info.numbers.map((each) => [each, String(each)]),
      layer,
      (value) => onChange({ layer: value, head }),
    ),
    select(t("head"), heads, head, (value) => onChange({ layer, head: value })),
  ];
}

/** @param {Child[]} children */
export const toolbar = (...children) => div("toolbar", ...children);
