// The picture of one head that stands beside a ranking.

import { div, fill, h, hint } from "../core/dom.js";
import { attentionTable, drawAttention } from "../views/attention.js";
import { showOnPhone } from "./parts.js";

/** @param {App} app */
export function closeUp(app) {
  const top = div("closeup-top");
  const plot = div("plot");
  const element = div("panel closeup", top, plot);

  /**
   * @param {Trace} trace
   * @param {Choice} choice
   * @param {{title: string, actions?: Child, remark?: Child, token?: number, key?: number}} extra
   */
  async function draw(trace, choice, { title, actions, remark, token, key }) {
    const table = await attentionTable(trace, choice);
    element.hidden = false;
    fill(top, div("detail-top", h("h2", {}, title), actions), remark && hint(remark));
    await drawAttention(plot, table, { height: app.heightBelow(plot, 24), token, litCol: key });
    return table;
  }
  return { element, plot, draw, reveal: () => showOnPhone(app, element) };
}
