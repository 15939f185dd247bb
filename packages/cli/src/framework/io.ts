import type { Readable, Writable } from "node:stream";

export type OutputStream = Writable & { readonly isTTY?: boolean; readonly columns?: number };

/** Everything that a command takes from its process, so that a test can replace it. */
export interface Io {
  readonly stdin: Readable & { readonly isTTY?: boolean };
  readonly stdout: OutputStream;
  /** Whether standard output is a pipe or a socket, whose reader may lose what was written. */
  readonly stdoutIsPipe?: boolean;
  readonly stderr: OutputStream;
  readonly env: Readonly<Record<string, string | undefined>>;
  /** Aborted by Ctrl-C or SIGTERM, with the signal's name as the reason. */
  readonly signal: AbortSignal;
}
