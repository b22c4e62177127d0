// A step in motion. Nothing here changes the picture: every animation ends on it as it was drawn.

import { prefersStillness, svg } from "../core/dom.js";

// Shares of a step's time.
const RISE = 0.56;
const APPEAR = 0.14;
const DROP_FROM = 0.74;

/**
 * Let each part show as a front passes its height, on the way up through the stack.
 * @param {SVGElement} picture
 * @param {import("./layout.js").Stack} stack
 * @param {number} start in milliseconds
 * @param {number} duration of the step
 */
function reveal(picture, { labelY, top }, start, duration) {
  for (const part of picture.querySelectorAll("[data-height]")) {
    const share = Math.min(1, (labelY - Number(part.getAttribute("data-height"))) / (labelY - top));
    const delay = start + share * RISE * duration;
    const frames = part.querySelector(".link")
      ? { strokeDasharray: ["1 1", "1 1"], strokeDashoffset: [1, 0] }
      : { opacity: [0, 1] };
    part.animate(frames, { delay, duration: APPEAR * duration, fill: "backwards", easing: "ease" });
  }
}

/**
 * Send dots up these columns.
 * @param {SVGElement} picture
 * @param {import("./layout.js").Stack} stack
 * @param {number[]} xs
 * @param {number} delay
 * @param {number} duration of the step
 */
function rise(picture, stack, xs, delay, duration) {
  const r = stack.blockHeight / 2.4;
  const dots = svg(
    "g",
    { class: "pulse", opacity: 0 }, // an attribute, so that an export hides it too
    xs.map((cx) => svg("circle", { cx, cy: stack.labelY, r })),
  );
  picture.append(dots);
  const frames = {
    transform: ["none", `translateY(${stack.top - stack.labelY}px)`],
    opacity: [1, 1],
  };
  dots.animate(frames, { delay, duration: RISE * duration }).onfinish = () => dots.remove();
}

/**
 * @param {{encoder: SVGElement, main: SVGElement, bars: HTMLElement}} pictures
 * @param {import("./layout.js").Layout} layout
 * @param {{x: number, duration: number, withEncoder: boolean}} step `x` is the newest token's
 */
export function animateStep({ encoder, main, bars }, layout, { x, duration, withEncoder }) {
  if (prefersStillness()) return;
  let start = 0;
  if (withEncoder && layout.encoder) {
    const xs = layout.encoder.columns.map((column) => column.x);
    reveal(encoder, layout.encoder, 0, duration);
    rise(encoder, layout.encoder, xs, 0, duration);
    start = DROP_FROM * duration;
  }
  reveal(main, layout.main, start, duration);
  rise(main, layout.main, [x], start, duration);

  const [winner, slot] = [bars.querySelector(".lit .bar-label"), main.querySelector(".token.next")];
  /** @type {KeyframeAnimationOptions} */
  const timing = { delay: start + RISE * duration, duration: APPEAR * duration, fill: "backwards" };
  for (const part of bars.querySelectorAll(".bar")) part.animate({ opacity: [0, 1] }, timing);
  for (const part of bars.querySelectorAll(".meter > span")) {
    part.animate({ transform: ["scaleX(0)", "none"] }, timing);
  }
  if (!winner || !slot) return;
  const [from, to] = [winner.getBoundingClientRect(), slot.getBoundingClientRect()];
  const [across, down] = [from.right - to.right, from.top - to.top];
  slot.animate(
    [
      { transform: `translate(${across}px,${down}px)`, opacity: 0 },
      { transform: `translate(${across}px,${0.9 * down}px)`, opacity: 1, offset: 0.08 },
      { transform: `translate(${across}px,0)`, offset: 0.55 },
      { transform: "none" },
    ],
    {
      ...{ delay: start + DROP_FROM * duration, duration: (0.98 - DROP_FROM) * duration },
      ...{ fill: "backwards", easing: "ease-in-out" },
    },
  );
}

/** How much longer the step takes in which the encoder runs too. */
export const WITH_ENCODER = 1 + DROP_FROM;
