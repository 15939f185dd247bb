/** How far a long operation has come, as reported to `onProgress`. */
export interface Progress {
  /** What is under way, such as `writing` or `scanning`. */
  readonly phase: string;
  readonly unit: "rows" | "files" | "bytes" | "tables";
  readonly done: number;
  /** The final value of `done`. It is absent when it is not known in advance, as for a stream. */
  readonly total?: number;
}

/**
 * The options of every call that can take a long time.
 *
 * @example
 * ```ts
 * await orders.optimize({
 *   signal: AbortSignal.timeout(60_000),
 *   onProgress: ({ phase, done, total }) => console.log(phase, done, total),
 * });
 * ```
 */
export interface LongCallOptions {
  /** Cancels the call, which then fails with ABORTED. */
  signal?: AbortSignal;
  /** Called from time to time while the call runs. */
  onProgress?: (progress: Progress) => void;
}

export function* withProgress<T>(
  files: readonly T[],
  phase: string,
  onProgress: LongCallOptions["onProgress"],
): Generator<T> {
  for (const [index, file] of files.entries()) {
    yield file;
    onProgress?.({ phase, unit: "files", done: index + 1, total: files.length });
  }
}
