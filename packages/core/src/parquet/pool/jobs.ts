/**
 * The jobs that the pool runs. Their inputs and outputs are plain data, so any thread can run them.
 */
import type { ErrorCode, ErrorDetails } from "#errors";
import { buffersOf } from "../../columns/batch.js";
import type { SelectedRows } from "../../data-files/select-rows.js";
import { decodeRowGroup, type DecodeJob } from "../read/decode-job.js";
import { encodeRowGroup, type EncodedGroup, type EncodeJob } from "../write/encode-job.js";

export interface Jobs {
  decode: { input: DecodeJob; output: SelectedRows[] };
  encode: { input: EncodeJob; output: EncodedGroup };
}

export interface JobMessage {
  readonly kind: keyof Jobs;
  readonly input: unknown;
}

export type Outcome =
  | { readonly output: unknown }
  | { readonly error: { code: ErrorCode; message: string; details?: ErrorDetails } };

/** A message in either direction, with the buffer that holds the job's arrays. */
export type PackedMessage<T> = { readonly data: T; readonly buffer: ArrayBuffer };

export function perform({ kind, input }: JobMessage): {
  output: unknown;
  buffers(): ArrayBuffer[];
} {
  if (kind === "encode") {
    const output = encodeRowGroup(input as EncodeJob);
    return { output, buffers: () => output.pages.map(({ buffer }) => buffer as ArrayBuffer) };
  }
  const output = decodeRowGroup(input as DecodeJob);
  return { output, buffers: () => [...new Set(output.flatMap(decodedBuffers))] };
}

function decodedBuffers({ columns, length, positions }: SelectedRows): ArrayBuffer[] {
  const buffers = buffersOf({ fields: [], columns, length });
  return positions ? [...buffers, positions.buffer as ArrayBuffer] : buffers;
}
