// Pairing up the tokens of two sequences.

/**
 * For each item of `a`, the index of its partner in `b`, or -1. Pairs are a longest common
 * subsequence.
 * @param {string[]} a
 * @param {string[]} b
 */
export function commonTokens(a, b) {
  const lengths = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      lengths[i][j] =
        a[i] === b[j] ? lengths[i + 1][j + 1] + 1 : Math.max(lengths[i + 1][j], lengths[i][j + 1]);
    }
  }
  const partners = a.map(() => -1);
  for (let i = 0, j = 0; i < a.length && j < b.length;) {
    if (a[i] === b[j]) partners[i++] = j++;
    else if (lengths[i + 1][j] >= lengths[i][j + 1]) i++;
    else j++;
  }
  return partners;
}

/**
 * The same, but a run of words swapped for as many others is paired too, as "tired" is with "wide".
 * Sequences that share less than half their tokens are unrelated, and have no pairs.
 * @param {string[]} a
 * @param {string[]} b
 */
export function matchTokens(a, b) {
  const partners = commonTokens(
    a.map((label) => label.toLowerCase()),
    b.map((label) => label.toLowerCase()),
  );
  if (4 * partners.filter((j) => j >= 0).length < a.length + b.length) return a.map(() => -1);
  const anchors = [
    [-1, -1],
    ...partners.map((j, i) => [i, j]).filter(([, j]) => j >= 0),
    [a.length, b.length],
  ];
  anchors.slice(1).forEach(([i, j], index) => {
    const [fromI, fromJ] = anchors[index];
    if (i - fromI === j - fromJ) {
      for (let step = 1; fromI + step < i; step++) partners[fromI + step] = fromJ + step;
    }
  });
  return partners;
}

/**
 * The names of the pairs, with both where they differ.
 * @param {string[]} a
 * @param {string[]} b
 * @param {number[]} partners
 */
export const pairNames = (a, b, partners) =>
  partners.flatMap((j, i) => (j < 0 ? [] : a[i] === b[j] ? a[i] : `${a[i]} / ${b[j]}`));

/**
 * The first position at which two sequences differ, or the shorter one's length.
 * @param {string[]} a
 * @param {string[]} b
 */
export function firstDifference(a, b) {
  const found = a.findIndex((label, i) => label !== b[i]);
  return found < 0 ? a.length : found;
}
