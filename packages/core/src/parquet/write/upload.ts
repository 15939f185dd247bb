import { PassThrough } from "node:stream";
import type { Folder, ObjectStore, RequestOptions } from "#storage";
import { allocateBytes, borrowBytes, concatBytes, giveBack } from "../../data-files/byte-pool.js";
import { sumOf } from "../../runtime/sum-of.js";

const LARGEST_SINGLE_PUT = 4 * 2 ** 20;
const LARGEST_JOINED_PART = 2 ** 20;
const JOINED_BYTES = 4 * 2 ** 20;

/** Stores a small file with one put, and streams a large one. Calls must not overlap. */
export class Upload {
  /** Only the local store is known to be done with each part when it asks for the next. */
  readonly #isLocal: boolean;
  #held: Uint8Array[] = [];
  #stream: { chunks: PassThrough; stored: Promise<void> } | undefined;

  constructor(
    private readonly store: ObjectStore & Partial<Pick<Folder, "localPath">>,
    private readonly path: string,
    private readonly options: RequestOptions,
  ) {
    this.#isLocal = store.localPath?.(path) !== undefined;
  }

  /** Adds bytes to the file, and gives back those that were borrowed. It waits while the store falls behind, which bounds memory. */
  async write(parts: readonly Uint8Array[]): Promise<void> {
    this.#held = this.#held.concat(parts);
    if (!this.#stream && sumOf(this.#held, (part) => part.length) <= LARGEST_SINGLE_PUT) return;
    const { chunks, stored } = (this.#stream ??= this.#start());
    for (const part of joinSmall(
      this.#held.splice(0),
      this.#isLocal ? borrowJoined : allocateBytes,
    )) {
      await Promise.race([stored, new Promise((taken) => chunks.write(part, taken))]);
    }
  }

  async end(parts: readonly Uint8Array[]): Promise<void> {
    if (!this.#stream) {
      return this.store.put(
        this.path,
        join([...this.#held.splice(0), ...parts], allocateBytes),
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
    const chunks = new PassThrough({ objectMode: true, highWaterMark: 1 });
    const stored = this.store.putStream(
      this.path,
      this.#isLocal ? recycled(chunks) : chunks,
      this.options,
    );
    // A failure surfaces at the next call.
    chunks.on("error", () => undefined);
    stored.catch(() => undefined);
    return { chunks, stored };
  }
}

function join(parts: readonly Uint8Array[], allocate: typeof allocateBytes): Uint8Array {
  const bytes = concatBytes(parts, allocate);
  parts.forEach(giveBack);
  return bytes;
}

/** Buffers of one size all serve for each other. */
function borrowJoined(length: number): Uint8Array {
  return borrowBytes(Math.max(length, JOINED_BYTES)).subarray(0, length);
}

/** Each write waits for a turn of the event loop, so a row group's pages go out in few of them. */
function* joinSmall(parts: readonly Uint8Array[], allocate: typeof allocateBytes) {
  let [first, size] = [0, 0];
  for (const [i, part] of parts.entries()) {
    const next = parts.at(i + 1)?.length ?? Infinity;
    size += part.length;
    if (Math.max(part.length, next) <= LARGEST_JOINED_PART && size + next <= JOINED_BYTES) continue;
    yield first === i ? part : join(parts.slice(first, i + 1), allocate);
    [first, size] = [i + 1, 0];
  }
}

async function* recycled(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  for await (const chunk of chunks) {
    yield chunk;
    giveBack(chunk);
  }
}
