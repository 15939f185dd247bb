/** Takes items until there are `enough`, and gives them with the whole sequence, to be read once. */
export async function peek<T>(
  source: AsyncIterable<T>,
  enough: (head: readonly T[]) => boolean,
): Promise<{ head: T[]; ended: boolean; all: AsyncIterable<T>; close: () => Promise<unknown> }> {
  const iterator = source[Symbol.asyncIterator]();
  const close = async () => iterator.return?.();
  const head: T[] = [];
  let ended = false;
  while (!ended && !enough(head)) {
    const next = await iterator.next();
    if (next.done) ended = true;
    else head.push(next.value);
  }
  async function* all(): AsyncGenerator<T> {
    try {
      yield* head;
      if (!ended) yield* { [Symbol.asyncIterator]: () => iterator };
    } finally {
      await close();
    }
  }
  return { head, ended, all: all(), close };
}
