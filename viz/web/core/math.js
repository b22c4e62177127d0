// The little linear algebra that the views need.

/** @param {number} count */
export const range = (count) => Array.from({ length: count }, (_, index) => index);

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/**
 * @param {number} rows
 * @param {number} cols
 * @param {(row: number, col: number) => number} [value]
 * @returns {Matrix}
 */
export function matrix(rows, cols, value) {
  const data = new Float32Array(rows * cols);
  if (value) {
    for (let r = 0; r < rows; r++) for (let c = 0; c < cols; c++) data[r * cols + c] = value(r, c);
  }
  return { rows, cols, data };
}

/** @param {ArrayLike<number>[]} rows */
export const fromRows = (rows) => matrix(rows.length, rows[0]?.length ?? 0, (r, c) => rows[r][c]);

/**
 * @param {Matrix} m
 * @param {number} r
 * @param {number} c
 */
export const at = (m, r, c) => m.data[r * m.cols + c];

/**
 * @param {Matrix} m
 * @param {number} r
 */
export const row = (m, r) => m.data.subarray(r * m.cols, (r + 1) * m.cols);

/**
 * @param {Matrix} m
 * @param {number} c
 */
export const column = (m, c) => Float32Array.from(range(m.rows), (r) => at(m, r, c));

/** @param {Matrix} m */
export const transpose = (m) => matrix(m.cols, m.rows, (r, c) => at(m, c, r));

/**
 * @param {Matrix} m
 * @param {number} first
 * @param {number} count
 */
export const columns = (m, first, count) => matrix(m.rows, count, (r, c) => at(m, r, first + c));

/** @param {Iterable<number>} values */
export function sum(values) {
  let total = 0;
  for (const value of values) total += value;
  return total;
}

/** @param {Float32Array | number[]} values */
export const mean = (values) => sum(values) / values.length;

/** @param {Float32Array | number[]} values */
export function variance(values) {
  const centre = mean(values);
  return mean(Array.from(values, (value) => (value - centre) ** 2));
}

/**
 * @param {ArrayLike<number>} a
 * @param {ArrayLike<number>} b
 */
export function dot(a, b) {
  let total = 0;
  for (let i = 0; i < a.length; i++) total += a[i] * b[i];
  return total;
}

/** @param {ArrayLike<number>} a */
export const norm = (a) => Math.sqrt(dot(a, a));

/** @param {ArrayLike<number>} values */
export function argmax(values) {
  let best = 0;
  for (let i = 1; i < values.length; i++) if (values[i] > values[best]) best = i;
  return best;
}

/** @param {Iterable<number>} values */
export function largestMagnitude(values) {
  let largest = 0;
  for (const value of values) {
    if (Number.isFinite(value)) largest = Math.max(largest, Math.abs(value));
  }
  return largest;
}

/**
 * Indices from the largest value down.
 * @param {ArrayLike<number>} values
 */
export const ranking = (values) => range(values.length).sort((a, b) => values[b] - values[a]);

/** @param {number[]} numbers */
export const ascending = (...numbers) => numbers.sort((a, b) => a - b);

/**
 * Indices of the `count` largest values, in their own order.
 * @param {ArrayLike<number>} values
 * @param {number} count
 */
export const topIndices = (values, count) => ascending(...ranking(values).slice(0, count));

/**
 * @param {Matrix} a
 * @param {Matrix} b
 */
export function multiply(a, b) {
  const product = matrix(a.rows, b.cols);
  for (let r = 0; r < a.rows; r++) {
    const out = row(product, r);
    for (let i = 0; i < a.cols; i++) {
      const factor = at(a, r, i);
      const from = row(b, i);
      if (factor) for (let c = 0; c < out.length; c++) out[c] += factor * from[c];
    }
  }
  return product;
}

/**
 * Scores of -Infinity get exactly 0, and so does a row with nothing else.
 * @param {Float32Array} scores
 * @param {number} [sink] one more score, whose share goes to no key
 */
export function softmax(scores, sink = -Infinity) {
  const top = Math.max(scores[argmax(scores)], sink);
  if (top === -Infinity) return new Float32Array(scores.length);
  const powers = scores.map((score) => Math.exp(score - top));
  const total = sum(powers) + Math.exp(sink - top);
  return powers.map((power) => power / total);
}

/**
 * A score kept smoothly between minus the cap and the cap.
 * @param {number} score
 * @param {number | null} [cap]
 */
export const capped = (score, cap) => (cap ? cap * Math.tanh(score / cap) : score);

/**
 * Scale each row to sum to 1.
 * @param {Matrix} m
 */
export function normalizeRows(m) {
  const totals = range(m.rows).map((r) => sum(row(m, r)) || 1);
  return matrix(m.rows, m.cols, (r, c) => at(m, r, c) / totals[r]);
}

/**
 * The same steps as model/attention.py, with each stage kept.
 * @param {Pick<Head, "q" | "k" | "v" | "scale" | "bias" | "mask" | "softCap" | "sink">} parts
 * @returns {Head}
 */
export function attend(parts) {
  const { q, k, scale, bias, mask, softCap, sink } = parts;
  const queries = range(q.rows).map((r) => row(q, r));
  const keys = range(k.rows).map((r) => row(k, r));
  const dots = matrix(q.rows, k.rows, (r, c) => dot(queries[r], keys[c]));
  const scores = {
    ...dots,
    data: dots.data.map((value, i) => capped(value * scale, softCap) + (bias ? bias.data[i] : 0)),
  };
  const masked = mask
    ? { ...scores, data: scores.data.map((s, i) => (mask.data[i] ? s : -Infinity)) }
    : scores;
  const weights = matrix(q.rows, k.rows);
  for (let r = 0; r < q.rows; r++) {
    weights.data.set(softmax(row(masked, r), sink ?? undefined), r * k.rows);
  }
  return { ...parts, dots, scores, weights };
}

/**
 * One query's output z.
 * @param {Head} head
 * @param {number} query
 */
export function headOutput(head, query) {
  return head.off
    ? new Float32Array(head.v.cols)
    : multiply(fromRows([row(head.weights, query)]), head.v).data;
}

/**
 * Fixed decimals, with a true minus sign and no negative zero.
 * @param {number} value
 */
export function fixed(value, digits = 2) {
  if (Math.abs(value) === Infinity) return value < 0 ? "−∞" : "∞";
  const text = value.toFixed(digits);
  return (Number(text) === 0 ? text.replace("-", "") : text).replace("-", "−");
}

/**
 * Whether the terms, as printed with these decimals, make their sum as it is printed.
 * @param {number[]} terms
 * @param {number} digits
 */
export const addsUp = (terms, digits) =>
  fixed(sum(terms.map((term) => Number(term.toFixed(digits)))), digits) ===
  fixed(sum(terms), digits);

/**
 * Round each term up or down so that they make their rounded sum (the largest remainder method).
 * @param {number[]} terms
 * @param {number} digits
 */
export function roundTogether(terms, digits) {
  const scaled = terms.map((term) => term * 10 ** digits);
  const floors = scaled.map(Math.floor);
  const missing = Math.round(Number(sum(terms).toFixed(digits)) * 10 ** digits) - sum(floors);
  const remainders = Float32Array.from(scaled, (each, i) => each - floors[i]);
  const raised = topIndices(remainders, missing);
  return floors.map((floor, i) => (floor + Number(raised.includes(i))) / 10 ** digits);
}

/** @param {number} count */
export const grouped = (count) => count.toLocaleString("en-US");

/** @param {number} share */
export function percent(share) {
  if (Number.isNaN(share)) return "NaN";
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share >= 0.9995 && share < 1) return ">99.9%";
  return `${(100 * share).toFixed(share > 0 && (share < 0.1 || (share > 0.99 && share < 1)) ? 1 : 0)}%`;
}

/**
 * Turn each pair of dimensions, i with i + half, as a rotary model does.
 * @param {Float32Array} vector
 * @param {ArrayLike<number>} angles one for each pair
 * @param {number} times how often to turn by them; -1 undoes a turn
 */
export function turned(vector, angles, times) {
  const half = angles.length;
  return vector.map((value, i) => {
    if (i >= 2 * half) return value; // some models turn only a part of each head
    const angle = times * angles[i % half];
    const partner = i < half ? -vector[i + half] : vector[i - half];
    return value * Math.cos(angle) + partner * Math.sin(angle);
  });
}
