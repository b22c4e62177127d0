// Keeping the address bar current.

// Servers refuse very long addresses, so the longest values are left out of such a link.
const LONGEST_LINK = 30000;
const RETRY_MS = 1000;
let retry = 0;

/**
 * @param {"?" | "#"} mark
 * @param {string[][]} pairs
 */
export function replaceAddress(mark, pairs) {
  clearTimeout(retry);
  const link = new URLSearchParams(pairs);
  for (const [name] of [...pairs].sort((a, b) => b[1].length - a[1].length)) {
    if (String(link).length > LONGEST_LINK) link.delete(name);
  }
  if (mark + link === (mark === "?" ? location.search : location.hash)) return;
  // Past a rate limit, Safari and Firefox throw and Chromium does nothing. So look again later.
  retry = setTimeout(() => replaceAddress(mark, pairs), RETRY_MS);
  try {
    history.replaceState(history.state, "", mark + link);
  } catch {
    // the retry deals with it
  }
}
