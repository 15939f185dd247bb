import { randomUUID } from "node:crypto";
import { open, unlink, type FileHandle } from "node:fs/promises";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { messageOf, VarveError } from "#errors";
import type { Batch } from "../columns/column.js";
import { settings } from "../runtime/settings.js";

export interface SpilledBatch {
  readonly offset: number;
  readonly size: number;
}

async function openUnnamedFile(): Promise<FileHandle> {
  const path = join(settings().tempDir, `varve-${randomUUID()}.spill`);
  const handle = await open(path, "wx+", 0o600);
  // With no name, the file is gone even if the process is killed.
  await unlink(path);
  return handle;
}

/** Batches parked on local disk while memory is short. The file is made on first use. */
export class SpillFile<Value = Batch> {
  #handle: Promise<FileHandle> | undefined;
  #size = 0;

  async write(batch: Value): Promise<SpilledBatch> {
    const bytes = serialize(batch);
    const spilled = { offset: this.#size, size: bytes.length };
    this.#size += bytes.length;
    await this.#transfer("write", bytes, spilled.offset);
    return spilled;
  }

  async read({ offset, size }: SpilledBatch): Promise<Value> {
    const bytes = Buffer.allocUnsafeSlow(size);
    await this.#transfer("read", bytes, offset);
    return deserialize(bytes) as Value;
  }

  async close(): Promise<void> {
    const handle = await this.#handle?.catch(() => undefined);
    await handle?.close();
  }

  async #transfer(direction: "read" | "write", bytes: Buffer, offset: number): Promise<void> {
    try {
      const handle = await (this.#handle ??= openUnnamedFile());
      for (let done = 0; done < bytes.length;) {
        const rest = [bytes, done, bytes.length - done, offset + done] as const;
        const moved =
          direction === "read"
            ? (await handle.read(...rest)).bytesRead
            : (await handle.write(...rest)).bytesWritten;
        if (moved === 0) throw new Error("the file ended early");
        done += moved;
      }
    } catch (cause) {
      throw new VarveError(
        "STORAGE_FAILED",
        `Cannot spill to ${settings().tempDir}: ${messageOf(cause)}. Free some space, or configure another tempDir.`,
        { cause },
      );
    }
  }
}
