// The words inside the pictures, from viz/lesson/<language>/captions.md.

const SLOT = /\{\{(\w+)\}\}/g;

/** @type {Record<string, string>} */
let captions = {};
let english = captions;

/**
 * @param {Server} server
 * @param {string} language
 */
export async function useLanguage(server, language) {
  const asked = [language, "en"].map((each) => server.ask("captions", { language: each }));
  [captions, english] = (await Promise.all(asked)).map(({ header }) => header);
}

/**
 * @param {string} key
 * @param {Values} [values]
 */
export function t(key, values = {}) {
  if (!(key in captions)) throw new Error(`No caption for ${key}`);
  return captions[key].replace(SLOT, (_, name) => String(values[name]));
}

/**
 * A caption in parts, of which every other one is a slot's value.
 * @param {string} key
 * @param {Record<string, string>} values
 */
export const withSlots = (key, values) =>
  captions[key].split(SLOT).map((part, index) => (index % 2 ? values[part] : part));

/**
 * A note or a refusal in the reader's language. It arrives in English, and is known by its wording
 * in en/notes.md. One that is not listed there stays as it is.
 * @param {string} message
 * @param {"note" | "phrase"} [family] a phrase is what fills a slot
 * @returns {string}
 */
export function translated(message, family = "note") {
  if (captions === english) return message;
  for (const [key, wording] of Object.entries(english)) {
    if (!key.startsWith(`${family}.`)) continue;
    const pattern = wording.replace(/[$()*+.?[\\\]^|]/g, "\\$&").replace(SLOT, "(?<$1>.+)");
    const found = RegExp(`^${pattern}$`, "s").exec(message);
    if (!found) continue;
    const slots = Object.entries(found.groups ?? {});
    return t(key, Object.fromEntries(slots.map(([k, text]) => [k, translated(text, "phrase")])));
  }
  return message;
}

/** @param {Choice} choice */
export function headName({ kind, layer, head }) {
  return t(head === "mean" ? "name.mean" : "name.head", { kind: t(`kind.${kind}`), layer, head });
}

/** @param {string} language */
export const languageTag = (language) => (language === "zh" ? "zh-Hans" : language);
