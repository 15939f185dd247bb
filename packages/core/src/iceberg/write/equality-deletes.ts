import { VarveError } from "#errors";
import type { Batch, Scalar } from "../../columns/column.js";
import { groupRows, KeyIndex } from "../../columns/key-index.js";
import { scalarReader } from "../../columns/scalars.js";
import { sliceBatch } from "../../columns/slice.js";
import { takeBatch } from "../../columns/take.js";
import { mapConcurrently } from "../../runtime/concurrency.js";
import { inRanges } from "../../runtime/steps.js";
import { isFloating, isNested } from "../../schema/data-types.js";
import { typeToString } from "../../schema/type-text.js";
import { newSpec } from "../definition/evolve-spec.js";
import { type ContentFile, EQUALITY_DELETES } from "../manifests/manifest-entry.js";
import { DATA_MANIFEST, liveFileCount, type ManifestFile } from "../manifests/manifest-list.js";
import type { SpecJson } from "../metadata/table-metadata.js";
import { isUnpartitioned } from "../partitioning/partition-spec.js";
import type { TableShape } from "../table-shape.js";
import { newDataName, partitionColumns, toContentFile } from "./layout.js";
import type { SnapshotWriter } from "./snapshot-writer.js";

const CONCURRENT_FILES = 8;

/**
 * The spec under which deletes of these keys reach every row that has them. That is the default one
 * only if the key fixes the partition and no file is partitioned another way. Otherwise it is an
 * unpartitioned one, which the table may still have to be given.
 */
export function keyDeleteSpec(
  shape: TableShape,
  keys: readonly Batch[],
  manifests: readonly ManifestFile[],
): SpecJson {
  const { defaultSpec: spec, metadata } = shape;
  const fixesPartition = ({ fields }: Batch) =>
    spec.fields.every(
      ({ transform, source }) =>
        transform.kind === "void" || fields.some(({ id }) => id === source?.field.id),
    );
  const isElsewhere = (manifest: ManifestFile) =>
    manifest.content === DATA_MANIFEST &&
    manifest.partition_spec_id !== spec.id &&
    liveFileCount(manifest) !== 0;
  if (keys.every(fixesPartition) && !manifests.some(isElsewhere) && !isUnpartitioned(spec)) {
    return spec.json;
  }
  // Engines differ on whether a spec of void fields counts as unpartitioned.
  const empty = metadata["partition-specs"].find(({ fields }) => fields.length === 0);
  return empty ?? newSpec(metadata, []);
}

export async function writeEqualityDeletes(
  writer: SnapshotWriter,
  specId: number,
  keys: Batch,
): Promise<ContentFile[]> {
  const { fields } = keys;
  const unfit = fields.find(
    ({ type }) => isFloating(type) || isNested(type) || ["variant", "void"].includes(type.kind),
  );
  if (unfit) {
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      `Iceberg allows no equality deletes on ${unfit.name}, which is ${typeToString(unfit.type)}. Choose another key, or upsert without equalityDeletes.`,
    );
  }
  const { shape, files } = writer;
  const spec = shape.spec(specId);
  const index = new KeyIndex();
  const groups: { partition: Scalar[]; batches: Batch[] }[] = [];
  await inRanges(keys.length, (start, end) => {
    const some = sliceBatch(keys, start, end);
    const columns = partitionColumns(spec, some);
    if (columns.length === 0) {
      (groups[0] ??= { partition: [], batches: [] }).batches.push(some);
      return;
    }
    const ids = index.add(columns);
    for (const rows of groupRows(columns)) {
      const group = (groups[ids[rows[0]]] ??= {
        partition: columns.map((column) => scalarReader(column)(rows[0])),
        batches: [],
      });
      group.batches.push(takeBatch(some, rows));
    }
  });
  return mapConcurrently(groups, CONCURRENT_FILES, async ({ partition, batches }) => {
    const path = writer.pathOf("data", newDataName(spec, partition, "-keys.parquet"));
    const written = await writer.writeParquet(path, fields, [batches]);
    return {
      ...toContentFile({ ...written, path, partition }, files.paths, shape),
      content: EQUALITY_DELETES,
      specId,
      equalityIds: fields.map(({ id }) => id!),
    };
  });
}
