import { PassThrough } from "node:stream";
import type { Folder, ObjectStore, RequestOptions } from "#storage";
import { allocateBytes, borrowBytes, concatBytes, giveBack } from "../bytes.js";
import { sumOf } from "../footer/footer.js";

const LARGEST_SINGLE_PUT = 4 * 2 ** 20;

/** Stores a small file with one put, and streams a large one. Calls must not overlap. */
export class Upload {
  /** Gives bytes to fill and pass to `write`. Only the local store is known not to keep them. */
  readonly allocate: (size: number) => Uint8Array;
  #held: Uint8Array[] = [];
  #stream: { chunks: PassThrough; stored: Promise<void> } | undefined;

  constructor(
    private readonly store: ObjectStore & Partial<Pick<Folder, "localPath">>,
    private readonly path: string,
    private readonly options: RequestOptions,
  ) {
    this.allocate = store.localPath?.(path) === undefined ? allocateBytes : borrowBytes;
  }

  /** Adds bytes to the file. It waits while the store falls behind, which bounds memory. */
  async write(parts: readonly Uint8Array[]): Promise<void> {
    this.#held.push(...parts);
    if (!this.#stream && sumOf(this.#held, (part) => part.length) <= LARGEST_SINGLE_PUT) return;
    const { chunks, stored } = (this.#stream ??= this.#start());
    for (const part of this.#held.splice(0)) {
      await Promise.race([stored, new Promise((taken) => chunks.write(part, taken))]);
    }
  }

  async end(parts: readonly Uint8Array[]): Promise<void> {
    if (!this.#stream) {
      return this.store.put(
        this.path,
        concatBytes([...this.#held.splice(0), ...parts]),
        this.options,
      );
    }
    await this.write(parts);
    this.#stream.chunks.end();
    await this.#stream.stored;
  }

  /** Destroying the stream makes `putStream` fail, so nothing is stored. */
  async abort(): Promise<void> {
    this.#held = [];
    this.#stream?.chunks.destroy();
    await this.#stream?.stored.catch(() => undefined);
  }

  #start() {
    const chunks = new PassThrough({ objectMode: true, highWaterMark: 2 });
    const stored = this.store.putStream(this.path, recycled(chunks), this.options);
    // A failure surfaces at the next call.
    chunks.on("error", () => undefined);
    stored.catch(() => undefined);
    return { chunks, stored };
  }
}

async function* recycled(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  for await (const chunk of chunks) {
    yield chunk;
    giveBack(chunk);
  }
}
