import { randomUUID } from "node:crypto";
import type { RowPositions } from "../../format/data-file.js";
import { encodeBitmap, frameBitmap } from "../../format/deletion-vector.js";
import { type ContentFile, POSITION_DELETES } from "../manifests/manifest-entry.js";
import { type EncodedVector, encodePuffin } from "../puffin.js";
import type { SnapshotWriter } from "./snapshot-writer.js";

const FULL_FILE_BYTES = 8 * 1024 * 1024;

type Waiting = EncodedVector & { readonly data: ContentFile };

/** Packs a commit's vectors into few Puffin files. Each holds all of its file's deleted positions. */
export async function writeVectors(
  writer: SnapshotWriter,
  deletes: AsyncIterable<{ data: ContentFile; positions: RowPositions }>,
): Promise<ContentFile[]> {
  const written: ContentFile[][] = [];
  const waiting: Waiting[] = [];
  let bytes = 0;
  for await (const { data, positions } of deletes) {
    const frame = frameBitmap(await encodeBitmap(positions));
    waiting.push({ data, dataPath: data.path, cardinality: positions.length, frame });
    if ((bytes += frame.length) < FULL_FILE_BYTES) continue;
    written.push(await writePuffin(writer, waiting.splice(0)));
    bytes = 0;
  }
  if (waiting.length > 0) written.push(await writePuffin(writer, waiting));
  return written.flat();
}

async function writePuffin(writer: SnapshotWriter, vectors: Waiting[]): Promise<ContentFile[]> {
  const path = writer.pathOf("data", `${randomUUID()}-deletes.puffin`);
  const { bytes, offsets } = encodePuffin(vectors);
  await writer.put(path, bytes);
  return vectors.map(({ data, cardinality, frame }, index) => ({
    content: POSITION_DELETES,
    path: writer.files.paths.record(path),
    format: "PUFFIN",
    specId: data.specId,
    partition: data.partition,
    rowCount: cardinality,
    size: bytes.length,
    referencedDataFile: data.path,
    blob: { offset: offsets[index], size: frame.length },
    metrics: () => ({}),
  }));
}
