// The text itself, tinted by one token's attention. It stays readable at any length.

import { centre, fill, h, scroller } from "../core/dom.js";
import { fixed, largestMagnitude, row } from "../core/math.js";
import { tint } from "../core/theme.js";
import { legend } from "../draw/pixels.js";
import { landmarks } from "./attention.js";

const RIGHT_TO_LEFT = /^\P{L}*[\p{sc=Arab}\p{sc=Hebr}\p{sc=Syrc}\p{sc=Thaa}]/u;

/**
 * By the text's first letter. The browser would go by a special token's, such as "[CLS]".
 * @param {Token[]} tokens
 */
function directionOf(tokens) {
  const own = tokens.filter(({ special, template }) => !special && !template);
  return RIGHT_TO_LEFT.test(own.map(({ text }) => text).join("")) ? "rtl" : "ltr";
}

/**
 * @param {string} label
 * @param {Token} first
 */
function wordOf(label, first) {
  const word = label.replace(/^·(?=.)/, "");
  return first.template ? h("i", { class: "template" }, word) : word;
}

/**
 * @param {HTMLElement} host
 * @param {import("./attention.js").Table} table
 * @param {number[]} cell the query and the key to keep in view
 * @param {(token: number) => void} onPick
 * @param {number} height
 */
export function drawPassage(host, table, [query, key], onPick, height) {
  const { choice, info, rows, cols, values } = table;
  const { divide } = landmarks(table);
  const weights = row(values, query);
  const limit = largestMagnitude(weights) || 1;
  const sameTokens = choice.kind !== "cross" && !info.reads && rows.length === cols.length;
  /**
   * @param {Token[]} tokens
   * @param {Group[]} groups
   * @param {{tinted: boolean, picks: boolean}} role
   */
  const passage = (tokens, groups, { tinted, picks }) =>
    h(
      "div",
      { class: "passage", dir: directionOf(tokens) },
      groups.map(({ label, members }, index) => [
        index === divide.col && h("b", { class: "divide", title: "The prompt ends here" }),
        tokens[members[0]].special || /^\s/.test(tokens[members[0]].text) ? " " : "",
        h(
          "span",
          {
            class: `${picks ? "picks" : ""} ${picks && index === query ? "lit" : ""} ${tinted && index === key ? "looked-at" : ""}`,
            style: tinted ? tint(weights[index], "weight", limit) : null,
            title: tinted ? fixed(weights[index], 4) : null,
            onclick: picks ? () => onPick(members[0]) : null,
          },
          wordOf(label, tokens[members[0]]),
        ),
        tokens[members[members.length - 1]].text.endsWith("\n") && h("br"),
      ]),
    );
  const box = scroller(
    "Text",
    !sameTokens && [
      h("h3", { class: "role-q" }, "Queries"),
      passage(info.queries, rows, { tinted: false, picks: true }),
      h("h3", { class: "role-k" }, "Keys"),
    ],
    passage(info.keys, cols, { tinted: true, picks: sameTokens }),
  );
  const scrolled = host.firstElementChild?.scrollTop ?? 0;
  box.style.maxHeight = `${height - 24}px`;
  fill(host, box, legend("weight", limit));
  box.scrollTop = scrolled;
  centre(box, ...box.querySelectorAll(".lit"), ...box.querySelectorAll(".looked-at"));
}
