import { throwIfAborted } from "#errors";

/** `items`, until `signal` is aborted. That ends it at once, even while the next item is awaited. */
export async function* untilAborted<T>(
  items: AsyncGenerator<T, void>,
  signal: AbortSignal,
): AsyncGenerator<T> {
  let wake = (): void => undefined;
  const onAbort = () => wake();
  signal.addEventListener("abort", onAbort);
  try {
    for (;;) {
      throwIfAborted(signal);
      const next = await new Promise<IteratorResult<T, void> | void>((resolve, reject) => {
        wake = resolve;
        items.next().then(resolve, reject);
      });
      if (next?.done) return;
      if (next) yield next.value;
    }
  } finally {
    signal.removeEventListener("abort", onAbort);
    // A stalled source closes only once it yields again, so this does not wait for it.
    const closed = items.return().catch(() => undefined);
    if (!signal.aborted) await closed;
  }
}
