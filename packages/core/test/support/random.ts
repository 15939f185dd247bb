/** A small seeded generator, so that a failing run can be repeated. */
export function seededRandom(seed: number) {
  let state = Math.imul(seed, 2654435761) || 1;
  const next = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
  const below = (limit: number) => Math.floor(next() * limit);
  return { next, below, pick: <Item>(items: readonly Item[]) => items[below(items.length)] };
}
