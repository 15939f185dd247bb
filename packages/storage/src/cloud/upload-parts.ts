import type { BucketClient, Part, Upload } from "./bucket-client.js";
import type { Requester } from "./requester.js";

export const FIRST_PART_BYTES = 8 * 2 ** 20;
/** The part size doubles at this interval, so that S3's limit of 10,000 parts is never reached. */
const PARTS_PER_DOUBLING = 1000;
/** Joining an upload's parts gets the time that sending this share of its bytes would. */
const COMPLETION_SHARE = 1 / 128;

export function partSize(index: number, isEqual = false): number {
  return FIRST_PART_BYTES * (isEqual ? 1 : 2 ** Math.floor(index / PARTS_PER_DOUBLING));
}

/** Cuts a stream into parts. A full part is held back until it is known whether it is the last. */
export async function* partsOf(
  chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
  isEqual = false,
): AsyncGenerator<Part> {
  let [index, offset, held] = [0, 0, 0];
  let buffers: Buffer[] = [];
  const cut = (isLast: boolean): Part => {
    const bytes = buffers.length === 1 ? buffers[0] : Buffer.concat(buffers);
    const part = { index: index++, offset, bytes, isLast };
    [buffers, offset, held] = [[], offset + held, 0];
    return part;
  };
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length;) {
      const room = partSize(index, isEqual) - held;
      if (room === 0) {
        yield cut(false);
        continue;
      }
      // Copied, because the producer may reuse its buffer.
      const copy = Buffer.from(chunk.subarray(start, start + room));
      buffers.push(copy);
      held += copy.length;
      start += copy.length;
    }
  }
  yield cut(true);
}

/** Sends one object's parts, a few at a time. */
export class PartSender {
  readonly #sending: Promise<void>[] = [];
  #upload: Upload | undefined;

  constructor(
    readonly client: BucketClient,
    readonly requester: Requester,
    readonly key: string,
    readonly signal: AbortSignal | undefined,
  ) {}

  async send(part: Part): Promise<void> {
    const upload = (this.#upload ??= await this.#run((s) => this.client.startUpload(this.key, s)));
    if (this.#sending.length >= upload.partsAtOnce) await this.#sending.shift();
    const sent = this.#run((signal) => upload.put(part, signal), part.bytes.length);
    // A failure is thrown when this part is awaited. Until then it must not count as unhandled.
    sent.catch(() => undefined);
    this.#sending.push(sent);
    if (!part.isLast) return;
    await Promise.all(this.#sending);
    const size = part.offset + part.bytes.length;
    await this.#run(async (signal) => upload.complete?.(signal), size * COMPLETION_SHARE);
  }

  /**
   * Aborts the upload. Its own errors are ignored, so that the original failure is the one
   * reported.
   */
  async abandon(): Promise<void> {
    await Promise.allSettled(this.#sending);
    const send = async (signal: AbortSignal) => this.#upload?.abandon?.(signal);
    const request = { verb: "abandon", key: this.key, signal: undefined, maxRetries: 0, send };
    await this.requester.run(request).catch(() => undefined);
  }

  #run<T>(send: (signal: AbortSignal) => Promise<T>, uploadBytes?: number): Promise<T> {
    const { key, signal } = this;
    return this.requester.run({ verb: "write", key, signal, uploadBytes, send });
  }
}
