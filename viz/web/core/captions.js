// The words inside the pictures, from viz/lesson/<language>/captions.md.

/** @type {Record<string, string>} */
let captions = {};

/**
 * @param {Server} server
 * @param {string} language
 */
export async function useLanguage(server, language) {
  captions = (await server.ask("captions", { language })).header;
}

/**
 * @param {string} key
 * @param {Values} [values]
 */
export function t(key, values = {}) {
  if (!(key in captions)) throw new Error(`No caption for ${key}`);
  return captions[key].replace(/\{\{(\w+)\}\}/g, (_, name) => String(values[name]));
}

/** @param {Choice} choice */
export function headName({ kind, layer, head }) {
  return t(head === "mean" ? "name.mean" : "name.head", { kind: t(`kind.${kind}`), layer, head });
}
