import { randomUUID } from "node:crypto";
import { open, realpath, rename, rm, stat, type FileHandle } from "node:fs/promises";
import { messageOf, VarveError } from "#errors";
import { OutputClosed } from "../framework/failure.js";
import type { OutputStream } from "../framework/io.js";

/** Where results go. A write resolves once the operating system has accepted the data. */
export interface Destination {
  write(chunk: string | Uint8Array): Promise<void>;
  close(succeeded: boolean): Promise<void>;
}

function writeFailure(cause: unknown, target: string): Error {
  const { code } = cause as { code?: string };
  if (code === "EPIPE" || code === "ECONNRESET") return new OutputClosed();
  return new VarveError("STORAGE_FAILED", `Cannot write ${target}: ${messageOf(cause)}`, { cause });
}

export function streamDestination(stream: OutputStream): Destination {
  return {
    write: (chunk) =>
      new Promise((resolve, reject) => {
        stream.write(chunk, (error) =>
          error ? reject(writeFailure(stream.errored ?? error, "the output")) : resolve(),
        );
      }),
    close: async () => undefined,
  };
}

/** With `whole`, the file is renamed into place on success, so a failure leaves no partial file. */
export async function fileDestination(path: string, whole: boolean): Promise<Destination> {
  const fail = (error: unknown): never => {
    throw writeFailure(error, path);
  };
  const existing = await stat(path).catch(() => undefined);
  const target = existing?.isFile() ? await realpath(path) : path;
  const staged = whole && (existing?.isFile() ?? true) && `${target}.${randomUUID()}.tmp`;
  const file: FileHandle = await open(staged || path, whole ? "w" : "a", existing?.mode).catch(
    fail,
  );
  return {
    write: (chunk) => file.writeFile(chunk).catch(fail),
    async close(succeeded) {
      await file.close().catch(fail);
      if (staged) await (succeeded ? rename(staged, target) : rm(staged)).catch(fail);
    },
  };
}
