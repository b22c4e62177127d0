// Handing a file to the user.

import { h } from "../core/dom.js";

/**
 * @param {string} name
 * @param {BlobPart} content
 */
export function save(name, content) {
  const url = URL.createObjectURL(new Blob([content]));
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60000);
}
