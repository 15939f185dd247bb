/** Sets of row positions, as ascending arrays with no repeats. A result may be one of the inputs. */

/** A sparser bitmap takes longer to go through than a sort does. */
const WORDS_PER_POSITION = 8;

export function unionPositions(a: Uint32Array, b: Uint32Array): Uint32Array {
  if (a.length === 0) return b;
  if (b.length === 0) return a;
  const union = new Uint32Array(a.length + b.length);
  let count = 0;
  let i = 0;
  let j = 0;
  while (i < a.length && j < b.length) {
    const least = Math.min(a[i], b[j]);
    union[count++] = least;
    if (a[i] === least) i++;
    if (b[j] === least) j++;
  }
  const rest = i < a.length ? a.subarray(i) : b.subarray(j);
  union.set(rest, count);
  return trim(union, count + rest.length);
}

/** The union of any number of arrays, which need not be ascending or free of repeats. */
export function mergePositions(runs: readonly Uint32Array[]): Uint32Array {
  const all = new Uint32Array(runs.reduce((sum, { length }) => sum + length, 0));
  let end = 0;
  for (const run of runs) {
    all.set(run, end);
    end += run.length;
  }
  let ordered = 1;
  while (ordered < all.length && all[ordered - 1] <= all[ordered]) ordered++;
  if (ordered < all.length) {
    let bits = 0;
    for (let i = 0; i < all.length; i++) bits |= all[i];
    const words = (bits >>> 5) + 1;
    if (words <= WORDS_PER_POSITION * all.length) return throughBitmap(all, words);
    all.sort();
  }
  let count = 0;
  for (let i = 0; i < all.length; i++)
    if (i === 0 || all[i] !== all[count - 1]) all[count++] = all[i];
  return trim(all, count);
}

/** Sorts `positions` in place, in a small part of the time that comparing them would take. */
function throughBitmap(positions: Uint32Array, words: number): Uint32Array {
  const bitmap = new Int32Array(words);
  for (let i = 0; i < positions.length; i++) bitmap[positions[i] >>> 5] |= 1 << positions[i];
  let count = 0;
  for (let word = 0; word < words; word++) {
    for (let bits = bitmap[word]; bits !== 0; bits &= bits - 1) {
      positions[count++] = 32 * word + 31 - Math.clz32(bits & -bits);
    }
  }
  return trim(positions, count);
}

export function subtractPositions(a: Uint32Array, b: Uint32Array): Uint32Array {
  if (b.length === 0) return a;
  const kept = new Uint32Array(a.length);
  let count = 0;
  for (let i = 0, j = a.length > 0 ? countBelow(b, a[0]) : 0; i < a.length; i++) {
    while (j < b.length && b[j] < a[i]) j++;
    if (j === b.length || b[j] !== a[i]) kept[count++] = a[i];
  }
  return trim(kept, count);
}

/** A view of the positions from `start` up to but not including `end`. They are not shifted. */
export function positionsBetween(positions: Uint32Array, start: number, end: number): Uint32Array {
  return positions.subarray(countBelow(positions, start), countBelow(positions, end));
}

/** The positions below `rowCount` that are not among `positions`. */
export function complementPositions(positions: Uint32Array, rowCount: number): Uint32Array {
  const inRange = countBelow(positions, rowCount);
  const others = new Uint32Array(rowCount - inRange);
  for (let row = 0, i = 0, count = 0; row < rowCount; row++) {
    if (i < inRange && positions[i] === row) i++;
    else others[count++] = row;
  }
  return others;
}

function countBelow(positions: Uint32Array, limit: number): number {
  let low = 0;
  let high = positions.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (positions[middle] < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

function trim(positions: Uint32Array, count: number): Uint32Array {
  return count === positions.length ? positions : positions.slice(0, count);
}
