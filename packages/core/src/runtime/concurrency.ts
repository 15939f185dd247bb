export type AnyIterable<T> = Iterable<T> | AsyncIterable<T>;

/**
 * Runs `work` on up to `limit` items at once, and yields the results in the items' order. However
 * it ends, it first waits for the work that it started.
 */
export async function* mapOrdered<T, R>(
  items: AnyIterable<T>,
  limit: number,
  work: (item: T) => Promise<R>,
): AsyncGenerator<R> {
  const running: Promise<R>[] = [];
  try {
    for await (const item of items) {
      const result = work(item);
      // A failure is thrown when its result is reached. Until then it must not count as unhandled.
      result.catch(() => undefined);
      running.push(result);
      if (running.length >= limit) yield await running.shift()!;
    }
    while (running.length > 0) yield await running.shift()!;
  } finally {
    await Promise.allSettled(running);
  }
}

export async function collect<T>(items: AnyIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}

/** `Promise.all` over `items`, with at most `limit` of them under way. */
export function mapConcurrently<T, R>(
  items: AnyIterable<T>,
  limit: number,
  work: (item: T) => Promise<R>,
): Promise<R[]> {
  return collect(mapOrdered(items, limit, work));
}
