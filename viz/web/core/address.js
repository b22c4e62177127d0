// Keeping the address bar current.

// nginx refuses a request line of 8 kB, so the longest values are left out of such a link.
const LONGEST_LINK = 8000;
export const LEFT_OUT = "left_out";
const MEMORY = "heedmap-tab";
const RETRY_MS = 1000;
let retry = 0;

/** What the page calls the parameters that can grow long. */
const PLAIN_NAMES = /** @type {Record<string, string>} */ ({
  text: "text",
  pair: "second text",
  system: "system prompt",
  turns: "conversation",
  target: "target",
  forced: "forced output",
  ablate: "list of heads that are off",
  block: "list of blocked links",
  text2: "text of side B",
  answer: "answer",
  against: "answer's rival",
  other: "other text",
  "lab.lines": "list of sentences",
});

/** @param {string} parameter */
export const plainName = (parameter) => PLAIN_NAMES[parameter] ?? "typed text";

/**
 * @param {string[][]} pairs
 * @param {number} room
 */
export function fitLink(pairs, room) {
  const link = new URLSearchParams(pairs);
  const size = (/** @type {string[]} */ pair) => String(new URLSearchParams([pair])).length;
  const leftOut = [];
  for (const [name] of [...pairs].sort((a, b) => size(b) - size(a))) {
    if (String(link).length < room) break;
    leftOut.push(name);
    link.delete(name);
    link.set(LEFT_OUT, leftOut.join(","));
  }
  return { link, leftOut };
}

/**
 * Browsers may refuse storage. Then a reload loses what a link would.
 * @template T
 * @param {(storage: Storage) => T} use
 */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

/**
 * What the tab held when it wrote this address. A reload thus loses nothing that a link leaves out.
 * @param {string} address the query or the hash
 */
export function recall(address) {
  const [written, memory] = JSON.parse(withStorage((kept) => kept.getItem(MEMORY)) ?? "[]");
  return written === location.pathname + address ? memory : undefined;
}

/** @param {string} address */
function replace(address) {
  clearTimeout(retry);
  if (address === (address.startsWith("?") ? location.search : location.hash)) return;
  // Past a rate limit, Safari and Firefox throw and Chromium does nothing. So look again later.
  retry = setTimeout(() => replace(address), RETRY_MS);
  try {
    history.replaceState(history.state, "", address);
  } catch {
    // the retry deals with it
  }
}

/** @typedef {{leftOut: string[], write(): void}} Address `leftOut` is in plain words */

/**
 * @param {"?" | "#"} mark what follows a "#" reaches no server, and so has no limit
 * @param {string[][]} pairs
 * @param {() => object} memory for `recall`
 * @returns {Address}
 */
export function addressOf(mark, pairs, memory) {
  const used = `${location.origin}${location.pathname}?`.length;
  const { link, leftOut } = fitLink(pairs, mark === "#" ? Infinity : LONGEST_LINK - used);
  function write() {
    const written = location.pathname + mark + link;
    withStorage((kept) => kept.setItem(MEMORY, JSON.stringify([written, memory()])));
    if (location.protocol !== "about:") replace(mark + link); // a notebook's frame has no address
  }
  return { leftOut: [...new Set(leftOut.map(plainName))], write };
}
