// Reads what viz/wire.py packs.

/**
 * Older browsers have no Float16Array.
 * @param {number} bits
 */
function halfToFloat(bits) {
  const exponent = (bits >> 10) & 31;
  const fraction = (bits & 1023) / 1024;
  const size = exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15);
  return bits & 0x8000 ? -size : size;
}

/**
 * @param {ArrayBuffer} buffer
 * @returns {Answer<any>} `Server.ask` gives the header its question's type
 */
export function unpack(buffer) {
  const length = new DataView(buffer).getUint32(0, true);
  const parsed = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)));
  const arrays = new Map();
  for (const [name, [type, rows, cols, offset]] of Object.entries(parsed.arrays)) {
    const start = 4 + length + offset;
    const count = rows * cols;
    if (type === "float32") {
      arrays.set(name, { rows, cols, data: new Float32Array(buffer, start, count) });
    } else if (type === "uint8") {
      arrays.set(name, {
        rows,
        cols,
        data: new Float32Array(new Uint8Array(buffer, start, count)),
      });
    } else {
      const halves = new Uint16Array(buffer, start, count);
      const data = new Float32Array(count);
      for (let i = 0; i < count; i++) data[i] = halfToFloat(halves[i]);
      arrays.set(name, { rows, cols, data });
    }
  }
  return { header: parsed.header, arrays };
}

/** @param {string} encoded */
export function fromBase64(encoded) {
  const text = atob(encoded);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes.buffer;
}
