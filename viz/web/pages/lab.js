// The Lab: ready experiments first, then the tools that they are made from.

import { div, fill, span } from "../core/dom.js";
import { button, segmented } from "../draw/controls.js";
import * as breaking from "../lab/break.js";
import * as compare from "../lab/compare.js";
import * as effects from "../lab/effects.js";
import { experiments } from "../lab/experiments.js";
import * as find from "../lab/find.js";
import * as steer from "../lab/steer.js";

/** @type {Record<string, {mount(root: HTMLElement, app: App): Page}>} */
const TOOLS = { find, break: breaking, sweep: effects, steer, compare };
/** @type {[string, string][]} */
const NAMES = [
  ["", "Experiments"],
  ["find", "Find heads"],
  ["break", "Break it"],
  ["sweep", "Test every head"],
  ["steer", "Steer"],
  ["compare", "Compare"],
];

/**
 * @param {HTMLElement} root
 * @param {App} app
 * @returns {Page}
 */
export function mount(root, app) {
  const { store } = app;
  const tabs = div("tabs lab-tabs");
  const body = div("");
  fill(root, tabs, body);
  /** @type {Page | null} */
  let page = null;
  let shown = "";

  async function update() {
    const { tool } = store.state;
    const choose = (/** @type {string} */ value) => store.set({ tool: value });
    if (tool !== shown) {
      page?.dispose?.();
      [page, shown, app.exportable] = [tool ? TOOLS[tool].mount(body, app) : null, tool, null];
    }
    fill(tabs, tool && segmented("Tool", NAMES, tool, choose));
    if (page) await page.update();
    else {
      fill(
        body,
        experiments(app),
        div(
          "toolbar lab-tools",
          span("field-name", "Or start from a tool:"),
          NAMES.slice(1).map(([value, name]) => button(name, () => choose(value))),
        ),
      );
    }
  }
  return { update, dispose: () => page?.dispose?.() };
}
