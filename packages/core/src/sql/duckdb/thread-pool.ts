/**
 * A step of DuckDB's holds a thread of Node's pool until it ends. One that waits for a stream needs
 * the pool for that stream's reads too, so such steps must never take every thread.
 */
import { throwIfAborted, VarveError } from "#errors";

const DEFAULT_POOL_SIZE = "4";

const waiting = new Set<() => void>();
let running = 0;

export async function leavingAThread<T>(step: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  const most = Number.parseInt(process.env.UV_THREADPOOL_SIZE ?? DEFAULT_POOL_SIZE) - 1;
  if (!(most > 0)) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      "This query needs two threads of Node's pool. Set UV_THREADPOOL_SIZE to 2 or more.",
    );
  }
  while (running >= most) {
    throwIfAborted(signal);
    await new Promise<void>((resolve) => {
      const wake = () => {
        waiting.delete(wake);
        signal?.removeEventListener("abort", wake);
        resolve();
      };
      waiting.add(wake);
      signal?.addEventListener("abort", wake);
    });
  }
  running++;
  try {
    return await step();
  } finally {
    running--;
    for (const wake of waiting) wake();
  }
}
