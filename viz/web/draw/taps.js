// Single and double taps on a plot. Plotly's own click event names the cell last hovered over, and
// comes twice for one touch.

const TAP_PIXELS = 8; // a press that moves further is a drag
const DOUBLE_TAP_MS = 300;

/**
 * @param {HTMLElement} host
 * @param {(press: PointerEvent) => {once(): void, twice?: () => void} | null} meaning what a tap
 *   there does. Where a double tap means something, a single one waits to see if it is one
 */
export function onTaps(host, meaning) {
  let waiting = 0;
  host.addEventListener("pointerdown", (press) => {
    const tap = press.button ? null : meaning(press);
    if (!tap) return;
    const isSecond = waiting > 0;
    clearTimeout(waiting);
    waiting = 0;
    const listeners = new AbortController();
    const { signal } = listeners;
    /** @param {PointerEvent} event */
    const release = (event) => {
      listeners.abort();
      const moved = Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY);
      if (moved >= TAP_PIXELS) return;
      if (!tap.twice) return tap.once();
      if (isSecond) return tap.twice();
      waiting = setTimeout(() => {
        waiting = 0;
        tap.once();
      }, DOUBLE_TAP_MS);
    };
    // During a press Plotly covers the page, so the release does not reach the host.
    addEventListener("pointerup", release, { signal });
    addEventListener("pointercancel", () => listeners.abort(), { signal });
  });
}
