// Keeping the address bar current.

// nginx refuses a request line of 8 kB, so the longest values are left out of such a link.
const LONGEST_LINK = 8000;
export const LEFT_OUT = "left_out";
const WHOLE_LINK = "heedmap-link";
const RETRY_MS = 1000;
let retry = 0;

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

/** This page's link. On a reload, that includes what the address had no room for. */
export function openedLink() {
  const link = new URLSearchParams(location.search);
  const [short, whole] = JSON.parse(withStorage((kept) => kept.getItem(WHOLE_LINK)) ?? "[]");
  return short === String(link) ? new URLSearchParams(whole) : link;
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

/** @typedef {{leftOut: string[], write(): void}} Address */

/**
 * @param {"?" | "#"} mark what follows a "#" reaches no server, and so has no limit
 * @param {string[][]} pairs
 * @returns {Address}
 */
export function addressOf(mark, pairs) {
  const used = `${location.origin}${location.pathname}?`.length;
  const { link, leftOut } = fitLink(pairs, mark === "#" ? Infinity : LONGEST_LINK - used);
  function write() {
    if (leftOut.length) {
      withStorage((kept) => kept.setItem(WHOLE_LINK, JSON.stringify([String(link), pairs])));
    }
    if (location.protocol !== "about:") replace(mark + link); // a notebook's frame has no address
  }
  return { leftOut, write };
}
