// "Show the code": the lines of model/ behind a step, over the page.

import { t } from "../core/captions.js";
import { div, h, hint, scroller, span } from "../core/dom.js";
import { button } from "../draw/controls.js";

/** @param {Excerpt["lines"][number]} line */
const onlyWatches = ({ parts }) => parts.some(([text]) => /\bprobe\.(record|edit)\(/.test(text));

/** @param {Excerpt} excerpt */
const listing = ({ path, name, lines }) => [
  h("h3", {}, name, span("quiet", `  ${path}`)),
  scroller(
    name,
    h(
      "pre",
      { lang: "en" },
      lines.map((line) =>
        span(
          `code-line ${line.lit ? "lit" : onlyWatches(line) ? "probe" : ""}`,
          h("span", { class: "line-number", "aria-hidden": true }, line.number),
          h(
            "code",
            {},
            line.parts.map(([text, sort]) => span(sort, text)),
          ),
        ),
      ),
    ),
  ),
];

/**
 * @param {HTMLElement} host
 * @param {string} title
 * @param {Excerpt[]} excerpts
 */
export function openCode(host, title, excerpts) {
  const dialog = h(
    "dialog",
    { class: "code", "aria-label": title },
    div(
      "code-top",
      h("h2", {}, title),
      button(t("code.close"), () => dialog.close()),
    ),
    excerpts.map(listing),
    excerpts.some(({ lines }) => lines.some(onlyWatches)) && hint(t("code.probe")),
  );
  dialog.addEventListener("close", () => dialog.remove());
  dialog.addEventListener("click", ({ clientX: x, clientY: y, target }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    if (target === dialog && (x < left || x > right || y < top || y > bottom)) dialog.close();
  });
  host.append(dialog);
  dialog.showModal();
  dialog.querySelector(".lit")?.scrollIntoView({ block: "nearest" });
}
