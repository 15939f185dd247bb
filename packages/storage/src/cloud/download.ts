import { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { allocateBytes } from "../bytes.js";
import type { ByteRange } from "../object-store.js";
import type { Download } from "./bucket-client.js";
import { brokenConnection } from "./http.js";

/**
 * Reads the wanted range of a response, even if the server ignored the range and sent everything.
 */
export async function bytesOf(
  download: Download,
  range: ByteRange | undefined,
  progress: () => void,
): Promise<Uint8Array> {
  const start = Math.min(range?.start ?? 0, download.meta.size);
  const bytes = allocateBytes(Math.min(range?.end ?? Infinity, download.meta.size) - start);
  let position = download.start - start;
  if (position > 0) throw new Error("The reply starts after the range that was asked for.");
  await forEachChunk(download.body, (chunk) => {
    const wanted = chunk.subarray(Math.max(0, -position), Math.max(0, bytes.length - position));
    if (wanted.length > 0) bytes.set(wanted, Math.max(0, position));
    position += chunk.length;
    progress();
  });
  if (position < bytes.length) throw brokenConnection("The reply broke off.");
  return bytes;
}

/** A stream's iterator would first join the chunks that wait, which copies them once more. */
async function forEachChunk(body: Download["body"], take: (chunk: Uint8Array) => void) {
  if (body instanceof Readable) await finished(body.on("data", take).resume(), { writable: false });
  else for await (const chunk of body) take(chunk);
}
