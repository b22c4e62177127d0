// Downloading the site's parts, and keeping them for the next visit.

/** Sites on one host each have their own. Plain HTTP has none, and relies on the browser's cache. */
const shelf = (async () => caches.open(`heedmap ${new URL(".", location.href).pathname}`))().catch(
  () => undefined,
);

/**
 * @param {Part} part
 * @param {(count: number) => void} [onBytes]
 */
export async function download({ path }, onBytes = () => {}) {
  const cache = await shelf;
  const kept = await cache?.match(path).catch(() => undefined);
  const response = kept ?? (await fetch(path, { cache: "no-cache" }));
  if (!response.ok || !response.body) throw new Error(`${path}: ${response.status}`);
  const copy = cache && !kept && response.clone();
  const counter = new TransformStream({
    transform(chunk, next) {
      onBytes(chunk.length);
      next.enqueue(chunk);
    },
  });
  const unzipped = response.body.pipeThrough(counter).pipeThrough(new DecompressionStream("gzip"));
  // gzip has a checksum, so a part that is cut short, or a network's login page, is never kept.
  const content = await new Response(unzipped).arrayBuffer().catch(async (error) => {
    await cache?.delete(path);
    throw error;
  });
  if (copy) await cache.put(path, copy).catch(() => {}); // the disk may be full
  return content;
}

/**
 * Remove what an earlier build of this site left.
 * @param {Part[]} parts
 */
export async function keepOnly(parts) {
  const cache = await shelf;
  for (const request of (await cache?.keys()) ?? []) {
    if (!parts.some(({ path }) => request.url.endsWith(path))) await cache?.delete(request);
  }
}
